"""Listen for connections, and close those that are of no use."""

import os
import socket
from dataclasses import dataclass
from typing import Any, Self

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from oodgate.errors import OodgateError

BACKLOG = 2048
_SECONDS_FOR_A_LAST_REQUEST = 1


@dataclass(frozen=True)
class Address:
    host: str
    """An IP address."""
    port: int

    @classmethod
    def resolve(cls, host: str, port: int) -> Self:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            return cls(str(socket.getaddrinfo(host, port, family)[0][4][0]), port)
        except (OSError, UnicodeError) as error:
            raise OodgateError(f"Cannot listen on {host} port {port}: unknown host.") from error

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server(
                (self.host, self.port),
                family=family,
                backlog=BACKLOG,
                dualstack_ipv6=self.host == "::" and socket.has_dualstack_ipv6(),
            )
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise OodgateError(
                f"Cannot listen on {self.host} port {self.port}: {cause}."
            ) from error


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


class Connection(HttpToolsProtocol):
    """uvicorn times out only the silence after an answer. A client that stops before or in its
    headers, or in the body of a refused request, would keep its socket for ever."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._close_if_idle_for(self.timeout_keep_alive)

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        self._close_if_idle_for(self.timeout_keep_alive)

    def shutdown(self) -> None:
        """A request may be on its way, or unread. uvicorn would close an idle connection now."""
        self.retire(within=0)
        if self.cycle is not None:
            self.cycle.keep_alive = False
        self.timeout_keep_alive = _SECONDS_FOR_A_LAST_REQUEST
        self._close_if_idle_for(self.timeout_keep_alive)

    def _close_if_idle_for(self, seconds: float) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self._unset_keepalive_if_required()
            handler = self.timeout_keep_alive_handler
            self.timeout_keep_alive_task = self.loop.call_later(seconds, handler)
