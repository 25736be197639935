"""Keep refusals cheap while the queue is full, so that the cores go to those who were admitted."""

import asyncio
import time
from contextlib import suppress

from fastapi import Request
from pydantic import ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from oodgate.api.jobs import Service
from oodgate.api.keys import KeyCheck
from oodgate.api.refusals import Refusal, answer_error
from oodgate.api.schemas import ModelChoices

_SECONDS_A_BEAT = 0.2


class Shedder:
    """ASGI middleware. A POST that finds the queue full waits for the next beat, which holds
    back clients that retry at once. /score is then refused without FastAPI's routing."""

    def __init__(self, app: ASGIApp, service: Service, check_key: KeyCheck | None) -> None:
        self._app, self._service, self._check_key = app, service, check_key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._app
        if scope["method"] == "POST" and not self._service.admission.has_room(1):
            await asyncio.sleep(-time.monotonic() % _SECONDS_A_BEAT)
            if scope["path"] == "/score":
                request = Request(scope)
                try:
                    await self._try_admission(request)
                except Refusal as refusal:
                    app = await answer_error(request, refusal)
        await app(scope, receive, send)

    async def _try_admission(self, request: Request) -> None:
        if self._check_key:
            await self._check_key(request)
        with suppress(ValidationError):  # the route words that refusal
            choices = ModelChoices.model_validate(dict(request.query_params))
            with self._service.job(request, choices.model, choices):
                pass
