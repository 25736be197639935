"""Errors leave the service as {"error": {"code", "message"}}, or under /v2 as {"error": text}."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from oodgate.api.calls import call_of
from oodgate.runtime import GraphError

CLIENT_GONE = 499
_log = logging.getLogger(__name__)


class Refusal(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code


def malformed(message: str) -> Refusal:
    return Refusal(400, "bad_request", message)


def answer_errors(app: FastAPI) -> None:
    for kind in (Refusal, RequestValidationError, HTTPException, ClientDisconnect, GraphError):
        app.add_exception_handler(kind, answer_error)


def _as_refusal(error: Exception) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            first = error.errors()[0]
            return Refusal(422, "bad_parameter", f"{first['loc'][-1]}: {first['msg']}.")
        case HTTPException():
            code = HTTPStatus(error.status_code).name.lower()
            return Refusal(error.status_code, code, f"{error.detail}.")
        case ClientDisconnect():
            return Refusal(CLIENT_GONE, "client_gone", "The client closed the connection.")
    _log.error("%s", error)
    return Refusal(503, "inference_failed", str(error))


async def answer_error(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    headers = dict(getattr(error, "headers", None) or {})
    if refusal.status == 503:
        headers["Retry-After"] = "1"
    if refusal.status == 408:
        headers["Connection"] = "close"
    if refusal.status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    call_of(request.scope).code = refusal.code
    # A message may quote the request, and JSON lets a request hold halves of characters.
    message = str(refusal).encode(errors="replace").decode()
    is_v2 = request.scope["path"].startswith("/v2")
    body = {"error": message if is_v2 else {"code": refusal.code, "message": message}}
    return JSONResponse(body, refusal.status, headers)
