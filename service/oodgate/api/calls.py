"""Give each request an id, and record how it ended."""

import logging
import random
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from oodgate.api.logs import event

DEFAULT_SOURCE = "default"
_PLAIN_ID = re.compile(r"[\w.:/=+-]{1,128}", re.ASCII)
_log = logging.getLogger(__name__)


@dataclass
class Call:
    """What is known of one request so far. Its handler fills it in."""

    id: str
    model: str | None = None
    bundle: str | None = None
    source: str = DEFAULT_SOURCE
    monitored: bool = False
    images: int | None = None
    code: str | None = None
    """Why it was refused."""


def call_of(scope: Scope) -> Call:
    call: Call = scope["oodgate.call"]
    return call


class Recorder:
    """ASGI middleware. Every POST is counted and logged; a GET is logged if it fails."""

    def __init__(self, app: ASGIApp, count: Callable[[Call, int, float], None]) -> None:
        self._app, self._count = app, count

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        call = scope["oodgate.call"] = Call(_request_id(Headers(scope=scope)))

        async def recording_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (b"x-request-id", call.id.encode())]
                self._record(scope, call, message["status"], time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, recording_send)

    def _record(self, scope: Scope, call: Call, status: int, seconds: float) -> None:
        if scope["method"] == "POST":
            self._count(call, status, seconds)
        elif status < 400:
            return
        fields = event(
            "request",
            request_id=call.id,
            status=status,
            code=call.code,
            ms=round(1000 * seconds, 1),
            model=call.model,
            bundle=call.bundle,
            source=call.source if call.model else None,
            images=call.images,
        )
        _log.info("%s %.200s", scope["method"], scope["path"], extra=fields)


def _request_id(headers: Headers) -> str:
    """The caller's own, or that of its CloudEvent, if it is plain enough to be echoed."""
    given = headers.get("x-request-id") or headers.get("ce-id", "")
    return given if _PLAIN_ID.fullmatch(given) else random.randbytes(8).hex()
