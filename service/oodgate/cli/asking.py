"""Call a running service from a command."""

import json
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from oodgate.errors import OodgateError, one_line

_SECONDS_TO_ANSWER = 60


def ask(url: str, keys: Sequence[str], body: bytes | None = None) -> Any:
    """The JSON of the answer, past any proxy that the environment names."""
    try:
        request = Request(url, body)
        if keys:
            request.add_unredirected_header("Authorization", f"Bearer {keys[0]}")
        with build_opener(ProxyHandler({})).open(request, timeout=_SECONDS_TO_ANSWER) as response:
            return json.load(response)
    except HTTPError as error:
        text = error.read(300).decode(errors="replace")
        raise OodgateError(f"{url} answered {error.code}: {text}") from error
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise OodgateError(f"No answer from {url}: {one_line(cause)}.") from error
