"""The three forms of a request: multipart files, one raw image, or base64 in JSON."""

from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass

from fastapi import Request

from oodgate.api.admission import Ticket
from oodgate.api.body import metered_body, whole_body
from oodgate.api.forms import parts
from oodgate.api.json_bodies import from_base64, is_json, load_json, parse_aside
from oodgate.api.refusals import Refusal, malformed
from oodgate.api.schemas import ModelChoices
from oodgate.datasets.sample import unnamed
from oodgate.errors import ImageError, one_line
from oodgate.images import Pixels
from oodgate.options import Limits

Content = bytes | Pixels | ImageError

_JSON_SHAPE = 'The JSON must look like {"images": ["<base64>", ...]}.'
_QUERY_PARAMETERS = tuple(ModelChoices.model_fields)


@dataclass(frozen=True)
class Upload:
    name: str
    content: Content


async def read_uploads(request: Request, ticket: Ticket, limits: Limits) -> list[Upload]:
    content_type = request.headers.get("content-type", "")
    if content_type.lower().startswith("multipart/"):
        uploads = await _from_multipart(content_type, metered_body(request, ticket, limits), limits)
    # The content decides: curl labels both an image and JSON as a form.
    elif is_json(body := await whole_body(request, ticket, limits)):
        uploads = await parse_aside(lambda: _from_json(body, limits), len(body), ticket)
    else:
        uploads = [Upload(unnamed(0), body)] if body else []
    if not uploads:
        message = "The request holds no image. Send files, as with curl -F file=@photo.jpg."
        raise Refusal(400, "no_images", message)
    return uploads


async def _from_multipart(
    content_type: str, chunks: AsyncIterator[bytes], limits: Limits
) -> list[Upload]:
    uploads: list[Upload] = []
    try:
        async for part in parts(content_type, chunks):
            name, content = part.disposition(b"filename"), part.content.getvalue()
            if name is not None or not _is_text(content):
                uploads.append(Upload(name or unnamed(len(uploads)), content))
            elif (field := part.disposition(b"name")) in _QUERY_PARAMETERS:
                raise _misplaced(field)
            require_count(len(uploads), limits)
    except ValueError as error:
        raise malformed(f"The multipart body is not valid: {one_line(error)}.") from error
    return uploads


def _is_text(content: bytes) -> bool:
    """Every supported format has a zero byte early in its header, and text has none."""
    return b"\0" not in content[:1024]


def _from_json(body: bytes, limits: Limits) -> list[Upload]:
    # An image takes one comma, or two as a data URL.
    fields = load_json(body, 2 * limits.max_images + 1000, too_many(limits))
    texts = fields.get("images") if isinstance(fields, dict) else None
    if not isinstance(texts, list):
        raise malformed(_JSON_SHAPE)
    if field := next((name for name in _QUERY_PARAMETERS if name in fields), None):
        raise _misplaced(field)
    require_count(len(texts), limits)
    return numbered(map(from_base64, texts))


def numbered(contents: Iterable[Content]) -> list[Upload]:
    return [Upload(unnamed(position), content) for position, content in enumerate(contents)]


def require_count(images: int, limits: Limits) -> None:
    if images > limits.max_images:
        raise too_many(limits)


def too_many(limits: Limits) -> Refusal:
    return Refusal(413, "too_many_images", f"A request takes at most {limits.max_images} images.")


def _misplaced(field: str) -> Refusal:
    return malformed(f"Give {field} in the URL, as in /score?{field}=...")
