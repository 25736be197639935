"""Put the service together, and run it on uvicorn."""

import logging
import signal
import socket
import sys
from collections.abc import Sequence
from contextlib import suppress

import uvicorn

from oodgate.api.admission import Admission
from oodgate.api.app import create_app
from oodgate.api.catalog import Catalog
from oodgate.api.connections import BACKLOG, Connection, url_of
from oodgate.api.decisions import DecisionLog
from oodgate.api.gauges import Gauges
from oodgate.api.jobs import Service
from oodgate.api.lines import LineWriter
from oodgate.api.logs import event
from oodgate.api.metrics import Metrics
from oodgate.memory import MemoryBudget
from oodgate.options import Limits, Monitoring

_SECONDS_TO_FINISH = 120
_log = logging.getLogger(__name__)


def build_service(
    catalog: Catalog, budget: MemoryBudget, limits: Limits, monitoring: Monitoring, log: LineWriter
) -> Service:
    admission, metrics = Admission(budget, limits.max_queue), Metrics(monitoring.max_sources)
    decisions = DecisionLog(monitoring.decision_log) if monitoring.decision_log else None
    logs = {"service": log} | ({"decisions": decisions.writer} if decisions else {})
    metrics.registry.register(Gauges(catalog, admission, monitoring.burst_size, logs))
    return Service(catalog, admission, metrics, limits, decisions)


def run_server(service: Service, listener: socket.socket, keys: Sequence[str]) -> None:
    """Serve until SIGINT or SIGTERM, and then finish what was accepted."""
    config = uvicorn.Config(
        create_app(service, keys, draining=lambda: server.should_exit),
        http=Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        backlog=BACKLOG,
        timeout_keep_alive=service.limits.idle_timeout,
        timeout_lame_duck=service.limits.drain_seconds,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    _allow_many_sockets()
    # uvicorn passes the signal on once it has drained. That is a clean end, with status 0.
    signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
    names = ", ".join(service.catalog.models)
    _log.info("Serving %s at %s", names, url_of(listener), extra=event("serving"))
    server.run([listener])
    _log.info("Drained and stopped.", extra=event("stopped"))


def _allow_many_sockets() -> None:
    """The usual 1,024 open files are fewer than an overload brings."""
    if sys.platform != "win32":
        import resource

        _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError):  # macOS refuses an unlimited number
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
