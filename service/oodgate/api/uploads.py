"""The three forms of a request: multipart files, one raw image, or base64 in JSON."""

import asyncio
import base64
import io
import json
import re
from collections.abc import AsyncIterator
from dataclasses import dataclass

from fastapi import Request

from oodgate.api.admission import Ticket
from oodgate.api.body import metered_body
from oodgate.api.forms import parts
from oodgate.api.refusals import Refusal
from oodgate.datasets.sample import unnamed
from oodgate.errors import ImageError, one_line
from oodgate.options import Limits

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s{0,256}[{\["]')
_JSON_SHAPE = 'The JSON must look like {"images": ["<base64>", ...]}.'
_QUERY_PARAMETERS = ("tpr", "source", "monitor")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes | ImageError


async def read_uploads(request: Request, ticket: Ticket, limits: Limits) -> list[Upload]:
    chunks = metered_body(request, ticket, limits)
    content_type = request.headers.get("content-type", "")
    if request.headers.get("content-encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
        raise Refusal(400, "bad_request", "Send the body without a Content-Encoding.")
    if content_type.lower().startswith("multipart/"):
        uploads = await _from_multipart(content_type, chunks, limits)
    else:
        buffer = io.BytesIO()
        async for chunk in chunks:
            buffer.write(chunk)
        # The content decides: curl labels both an image and JSON as a form.
        if _JSON_START.match(body := buffer.getvalue()):
            ticket.hold(2 * len(body))  # the text, and the strings in it
            uploads = await asyncio.to_thread(_from_json, body, limits)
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
            if len(uploads) > limits.max_images:
                raise _too_many(limits)
    except ValueError as error:
        message = f"The multipart body is not valid: {one_line(error)}."
        raise Refusal(400, "bad_request", message) from error
    return uploads


def _is_text(content: bytes) -> bool:
    """Every supported format has a zero byte early in its header, and text has none."""
    return b"\0" not in content[:1024]


def _from_json(body: bytes, limits: Limits) -> list[Upload]:
    # Millions of tiny values would take twenty times their bytes once parsed. An image takes
    # one comma, or two as a data URL.
    if body.count(b",") > 2 * limits.max_images + 1000:
        raise _too_many(limits)
    try:
        fields = json.loads(body, strict=False)  # lets `base64`'s line breaks through
    except (ValueError, RecursionError) as error:
        raise Refusal(400, "bad_request", f"The JSON is not valid: {one_line(error)}.") from error
    texts = fields.get("images") if isinstance(fields, dict) else None
    if not isinstance(texts, list):
        raise Refusal(400, "bad_request", _JSON_SHAPE)
    if field := next((name for name in _QUERY_PARAMETERS if name in fields), None):
        raise _misplaced(field)
    if len(texts) > limits.max_images:
        raise _too_many(limits)
    return [Upload(unnamed(position), _from_base64(text)) for position, text in enumerate(texts)]


def _from_base64(text: object) -> bytes | ImageError:
    if not isinstance(text, str):
        return ImageError("An image must be a base64 string.")
    if text.startswith(("http://", "https://")):
        return ImageError("URLs are not fetched. Send the image itself, in base64.")
    if text.lstrip().startswith("data:"):
        text = text.partition(",")[2]
    try:
        digits = text.encode("ascii").translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        return base64.b64decode(digits + b"=" * (-len(digits) % 4), validate=True)
    except ValueError:
        return ImageError("The text is not valid base64.")


def _too_many(limits: Limits) -> Refusal:
    return Refusal(413, "too_many_images", f"A request takes at most {limits.max_images} images.")


def _misplaced(field: str) -> Refusal:
    return Refusal(400, "bad_request", f"Give {field} in the URL, as in /score?{field}=...")
