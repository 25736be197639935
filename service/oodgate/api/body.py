"""Receive a request's body within the size limit, the memory budget and the time allowed."""

import asyncio
import io
from collections.abc import AsyncIterator

from fastapi import Request

from oodgate.api.admission import Ticket
from oodgate.api.refusals import Refusal, malformed
from oodgate.options import MIB, Limits

# Below this many bytes a second an upload counts as stalled, so a trickle cannot hold memory.
_SLOWEST_UPLOAD = 4096


async def metered_body(request: Request, ticket: Ticket, limits: Limits) -> AsyncIterator[bytes]:
    """The body's chunks. Memory is charged as they arrive, not when they are announced."""
    _require_size(int(request.headers.get("content-length", 0)), limits)
    if request.headers.get("content-encoding", "").lower() in ("gzip", "deflate", "br", "zstd"):
        raise malformed("Send the body without a Content-Encoding.")
    now = asyncio.get_running_loop().time
    deadline = now() + limits.upload_timeout
    chunks = request.stream()
    received = 0
    while True:
        try:
            async with asyncio.timeout_at(deadline):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise Refusal(408, "upload_timeout", "The upload stalled.") from None
        if chunk is None:
            return
        received += len(chunk)
        _require_size(received, limits)
        ticket.hold(len(chunk))
        deadline = min(deadline + len(chunk) / _SLOWEST_UPLOAD, now() + limits.upload_timeout)
        yield chunk


async def whole_body(request: Request, ticket: Ticket, limits: Limits) -> bytes:
    buffer = io.BytesIO()
    async for chunk in metered_body(request, ticket, limits):
        buffer.write(chunk)
    return buffer.getvalue()


def _require_size(size: int, limits: Limits) -> None:
    if size > limits.max_body_mib * MIB:
        message = f"The body is larger than the limit of {limits.max_body_mib:g} MiB."
        raise Refusal(413, "body_too_large", message)
