"""JSON bodies, and the base64 in them."""

import asyncio
import base64
import json
import re
from collections.abc import Callable
from typing import Any

from oodgate.api.admission import Ticket
from oodgate.api.refusals import Refusal, malformed
from oodgate.errors import ImageError, one_line

_JSON_START = re.compile(rb'(\xef\xbb\xbf)?\s{0,256}[{\["]')
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


def is_json(body: bytes) -> bool:
    return bool(_JSON_START.match(body))


async def parse_aside[Parsed](parse: Callable[[], Parsed], size: int, ticket: Ticket) -> Parsed:
    """Run `parse` off the event loop, with room for the text and the strings in it."""
    ticket.hold(2 * size)
    return await asyncio.to_thread(parse)


def load_json(body: bytes, max_commas: int, too_large: Refusal) -> Any:
    # Millions of tiny values would take twenty times their bytes once parsed.
    if body.count(b",") > max_commas:
        raise too_large
    if body.count(b"[") + body.count(b"{") > 2 * max_commas:
        raise malformed("The JSON is not valid: it is nested too deeply.")
    try:
        return json.loads(body, strict=False)  # lets `base64`'s line breaks through
    except (ValueError, RecursionError) as error:
        raise malformed(f"The JSON is not valid: {one_line(error)}.") from error


def from_base64(text: object) -> bytes | ImageError:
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
