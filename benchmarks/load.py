"""Start a server on loopback, and put load on it."""

import http.client
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import psutil
from joblib import cpu_count

CLIENTS = 8 * cpu_count()
_SECONDS_TO_START = 120
_FORM = {"Content-Type": "multipart/form-data; boundary=b7e1f0c94a2d"}
_FORM_HEAD = b'--b7e1f0c94a2d\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
_FORM_TAIL = b"\r\n--b7e1f0c94a2d--\r\n"


@dataclass(frozen=True)
class Load:
    rate: float
    """Answers with status 200, a second."""
    median_ms: float
    count: int


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int
    ready_seconds: float

    def memory_mb(self) -> float:
        """Proportional set size over all its processes, so shared pages count once."""
        family = [self.process, *self.process.children(recursive=True)]
        return sum(member.memory_full_info().pss for member in family) / 1e6

    def load(self, images: Sequence[bytes], clients: int, seconds: float) -> Load:
        """Each client posts its next image, as a form, when its last is answered."""
        bodies = [_FORM_HEAD + image + _FORM_TAIL for image in images]
        started = time.perf_counter()

        def client(turn: int) -> list[float]:
            latencies = []
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, 60)) as connection:
                while (sent := time.perf_counter()) < started + seconds:
                    connection.request("POST", "/score", bodies[turn % len(bodies)], _FORM)
                    response = connection.getresponse()
                    response.read()
                    if response.status == 200:
                        latencies.append(time.perf_counter() - sent)
                    turn += clients
            return latencies

        with ThreadPoolExecutor(clients) as pool:
            answered = [latency for own in pool.map(client, range(clients)) for latency in own]
        elapsed = time.perf_counter() - started
        return Load(len(answered) / elapsed, 1000 * statistics.median(answered), len(answered))


@contextmanager
def serving(command: Sequence[object]) -> Iterator[Server]:
    """Run `command --port N` until it answers /readyz, and end it afterwards."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        arguments = [*map(str, command), "--port", str(port)]
        process = subprocess.Popen(arguments, stdout=log, stderr=log)
        try:
            while not answers(port, "/readyz"):
                if process.poll() is not None or time.perf_counter() - started > _SECONDS_TO_START:
                    log.seek(0)
                    raise RuntimeError(f"{command} did not start: {log.read().decode()}")
                time.sleep(0.02)
            yield Server(psutil.Process(process.pid), port, time.perf_counter() - started)
        finally:
            with suppress(psutil.NoSuchProcess):
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    member.kill()
            process.wait()


def answers(port: int, path: str) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, 5)) as probe:
        probe.request("GET", path)
        return probe.getresponse().status == 200
    return False
