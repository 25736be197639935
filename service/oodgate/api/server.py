"""Run the application on uvicorn."""

import os
import socket

import uvicorn

from oodgate.api.app import create_app
from oodgate.console import say
from oodgate.detector import Detector
from oodgate.errors import OodgateError
from oodgate.options import Limits

_SECONDS_TO_FINISH = 30


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "unknown host"
        raise OodgateError(f"Cannot listen on {host} port {port}: {cause}.") from error


def address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(detector: Detector, listener: socket.socket, limits: Limits) -> None:
    """Serve until SIGINT or SIGTERM."""
    config = uvicorn.Config(
        create_app(detector, limits),
        log_level="warning",
        access_log=False,
        ws="none",
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    say(
        f"Serving {detector.bundle.name} ({detector.bundle.manifest.id}) with the "
        f"{detector.precision} graph on {detector.device} at {address(listener)}"
    )
    uvicorn.Server(config).run([listener])
