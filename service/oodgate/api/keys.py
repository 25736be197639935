"""API keys."""

import base64
import hmac
import ipaddress
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fastapi.requests import HTTPConnection
from fastapi.security import HTTPBearer

from oodgate.api.refusals import Refusal
from oodgate.errors import OodgateError


def read_keys(text: str | None, file: Path | None = None) -> list[str]:
    """Keys are separated by commas or white space, so a secret's last newline does no harm."""
    texts = [text] if text else []
    texts += [file.read_text("utf-8-sig", errors="replace")] if file else []
    keys = re.findall(r"[^\s,]+", " ".join(texts))
    if texts and not keys:
        raise OodgateError("The API key is blank.")
    if not all(key.isascii() and key.isprintable() for key in keys):
        raise OodgateError("An API key must be printable ASCII, and its file UTF-8.")
    return keys


def require_key_off_loopback(address: str, keys: Sequence[str], no_auth: bool) -> None:
    if not (keys or no_auth or ipaddress.ip_address(address).is_loopback):
        raise OodgateError(
            f"Other machines can reach {address}. Set OODGATE_API_KEY to a secret "
            "(openssl rand -hex 16 makes one), or pass --no-auth."
        )


class KeyCheck(HTTPBearer):
    """A dependency of the routes that need a key. It runs before the body is read."""

    def __init__(self, keys: Sequence[str]) -> None:
        super().__init__(scheme_name="API key")
        self._keys = [key.encode() for key in keys]

    async def __call__(self, request: HTTPConnection) -> None:
        offered = _offered(request.headers.get("authorization", ""))
        if not any(hmac.compare_digest(offered, key) for key in self._keys):
            message = "Send a valid API key, as in the header 'Authorization: Bearer KEY'."
            raise Refusal(401, "unauthorized", message)


def _offered(authorization: str) -> bytes:
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":  # KServe's logger sets no header, but a URL can hold a password
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
