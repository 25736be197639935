"""Send requests at a fixed rate, whether or not they are answered, with bad clients among them."""

import asyncio
import random
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]

DROPPED_SHARE = 0.02
SLOW_UPLOADS = 50
_SLOW_BYTES_A_SECOND = 2000


class Flood:
    def __init__(self, port: int, images: Sequence[bytes], patience: float) -> None:
        """A client leaves if it has no answer after `patience` seconds."""
        head = b"POST /score HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
        requests = {image: head % len(image) + image for image in set(images)}
        self._port, self._requests = port, [requests[image] for image in images]
        self._patience, self._random = patience, random.Random(0)
        self._idle: list[Connection] = []
        self.seconds: dict[int | None, list[float]] = defaultdict(list)
        """How long each answer took, by status. None stands for no answer."""
        self.scored_at: list[float] = []

    async def run(self, rate: float, seconds: float) -> None:
        started = time.perf_counter()
        slow = [asyncio.create_task(self._trickle()) for _ in range(SLOW_UPLOADS)]
        async with asyncio.TaskGroup() as group:
            for number in range(round(rate * seconds)):
                if (early := started + number / rate - time.perf_counter()) > 0:
                    await asyncio.sleep(max(early, 0.01))
                send = self._drop if self._random.random() < DROPPED_SHARE else self._ask
                group.create_task(send(self._random.choice(self._requests)))
        for task in slow:
            task.cancel()
        for _, writer in self._idle:
            writer.close()
        self.scored_at = [moment - started for moment in self.scored_at]

    async def _connect(self) -> Connection:
        return await asyncio.open_connection("127.0.0.1", self._port)

    async def _ask(self, request: bytes) -> None:
        sent, status, writer = time.perf_counter(), None, None
        with suppress(OSError, EOFError):
            async with asyncio.timeout(self._patience):
                while self._idle and self._idle[-1][0].at_eof():
                    self._idle.pop()[1].close()
                reader, writer = self._idle.pop() if self._idle else await self._connect()
                writer.write(request)
                await writer.drain()
                head = (await reader.readuntil(b"\r\n\r\n")).lower()
                await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
                status = int(head.split()[1])
                self._idle.append((reader, writer))
        if writer and not status:
            writer.transport.abort()
        self.seconds[status].append(time.perf_counter() - sent)
        if status == 200:
            self.scored_at.append(time.perf_counter())

    async def _drop(self, request: bytes) -> None:
        """Leave in the middle of the body, or while waiting for the answer."""
        _, writer = await self._connect()
        writer.write(request[: self._random.choice([len(request) // 2, len(request)])])
        await asyncio.sleep(self._random.random())
        writer.transport.abort()

    async def _trickle(self) -> None:
        """Upload the largest image slowly, and start again whenever the server ends that."""
        request = max(self._requests, key=len)
        while True:
            reader, writer = await self._connect()
            answered = asyncio.create_task(reader.read(1))
            try:
                for start in range(0, len(request), _SLOW_BYTES_A_SECOND):
                    writer.write(request[start : start + _SLOW_BYTES_A_SECOND])
                    await asyncio.sleep(1)
                    if answered.done():
                        break
            finally:
                answered.cancel()
                writer.transport.abort()
