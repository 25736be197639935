"""Run other projects' servers on loopback."""

import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx

from tests.support import tool, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@contextmanager
def daemon(name, folder, ready=None, **flags):
    """`ready` makes a request that gets 200 once the server is up."""
    arguments = [f"--{key.replace('_', '-')}={value}" for key, value in flags.items()]
    log = folder / f"{name}.log"

    def is_up():
        assert process.poll() is None, log.read_text()[-3000:]
        with suppress(httpx.TransportError, OSError):
            return not ready or ready().status_code == 200

    with (
        log.open("w") as file,
        subprocess.Popen([tool(name), *arguments], cwd=folder, stdout=file, stderr=file) as process,
    ):
        try:
            wait_for(is_up, 120, pause=0.2)
            yield
        finally:
            process.kill()
