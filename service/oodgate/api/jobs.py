"""The steps that every scoring route takes: choose a model, be admitted, score, record."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import Request

from oodgate.api.admission import Admission, Ticket
from oodgate.api.calls import DEFAULT_SOURCE, Call, call_of
from oodgate.api.catalog import Catalog, Model
from oodgate.api.decisions import DecisionLog
from oodgate.api.metrics import Metrics
from oodgate.api.refusals import CLIENT_GONE, Refusal
from oodgate.api.schemas import Choices
from oodgate.api.uploads import Upload
from oodgate.errors import ImageError, OodgateError
from oodgate.options import Limits
from oodgate.results import Result
from oodgate.runtime import Pipeline, Reading


@dataclass(frozen=True)
class Service:
    """What the routes share."""

    catalog: Catalog
    admission: Admission
    metrics: Metrics
    limits: Limits
    decisions: DecisionLog | None

    @contextmanager
    def job(self, request: Request, name: str | None, choices: Choices) -> Iterator[Job]:
        """The job keeps its bundle to the end, whatever is loaded meanwhile."""
        call, model = call_of(request.scope), self.catalog.choose(name)
        call.model, call.bundle = model.name, model.id
        _note(call, choices)
        with self.admission.ticket(model.name) as ticket:
            job = Job(self, call, model, ticket)
            job.choose(choices)
            yield job


@dataclass
class Job:
    service: Service
    call: Call
    model: Model
    ticket: Ticket
    tpr: float = field(init=False)
    threshold: float = field(init=False)
    _started: float = field(default_factory=time.perf_counter)

    def choose(self, choices: Choices) -> None:
        _note(self.call, choices)
        self.tpr = choices.tpr or self.model.detector.tpr
        try:
            self.threshold = self.model.detector.calibration.threshold(self.tpr)
        except OodgateError as error:
            raise Refusal(422, "bad_parameter", str(error)) from error

    def accept(self, uploads: Sequence[Upload]) -> None:
        """Take places in the queue, or refuse."""
        self.call.images = len(uploads)
        self.ticket.enqueue(len(uploads))
        seconds = time.perf_counter() - self._started
        self.service.metrics.count_stage(self.model.name, "upload", seconds)

    async def answer(self, request: Request, uploads: Sequence[Upload]) -> list[Result]:
        """Score for a client that waits. The work is dropped if it goes."""
        self.accept(uploads)
        return await _while_connected(request, self.score(uploads))

    async def score(self, uploads: Sequence[Upload]) -> list[Result]:
        readings = await _read(self.model.detector.pipeline, uploads, self.ticket)
        results = [
            self.model.detector.judge(upload.name, reading, self.threshold)
            for upload, reading in zip(uploads, readings, strict=True)
        ]
        if self.service.decisions:
            await self.service.decisions.record(self.call, uploads, results, self.threshold)
        for reading, result in zip(readings, results, strict=True):
            self._count(reading, result)
        return results

    def _count(self, reading: Reading | ImageError, result: Result) -> None:
        metrics, model, source = self.service.metrics, self.model.name, self.call.source
        if isinstance(reading, ImageError):
            if self.call.monitored:
                metrics.count_error(model, source, reading.code)
            return
        for stage, seconds in reading.seconds.items():
            metrics.count_stage(model, stage, seconds)
        if self.call.monitored:
            detector = self.model.detector
            if self.threshold != detector.threshold:  # metrics keep the server's own
                result = detector.judge(result.name, reading, detector.threshold)
            metrics.count_verdict(model, source, result, reading)


def _note(call: Call, choices: Choices) -> None:
    call.source, call.monitored = choices.source or DEFAULT_SOURCE, choices.monitor


async def _read(
    pipeline: Pipeline, uploads: Sequence[Upload], ticket: Ticket
) -> list[Reading | ImageError]:
    """Only a window of a request's images is in the pipeline, so others' images get between."""
    pending: deque[asyncio.Future[Reading | ImageError]] = deque()
    readings = []
    try:
        for position in range(len(uploads)):
            ahead = uploads[position + len(pending) : position + pipeline.window]
            pending.extend(_start(pipeline, following) for following in ahead)
            readings.append(await pending.popleft())
            ticket.finish_image()
    finally:
        for future in pending:
            future.cancel()
    return readings


def _start(pipeline: Pipeline, upload: Upload) -> asyncio.Future[Reading | ImageError]:
    if not isinstance(upload.content, ImageError):
        return asyncio.wrap_future(pipeline.submit(upload.content))
    failed = asyncio.get_running_loop().create_future()
    failed.set_result(upload.content)
    return failed


async def _while_connected(request: Request, work: Awaitable[list[Result]]) -> list[Result]:
    """After the body, a disconnect is all that can arrive."""
    working, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([working, gone], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise Refusal(CLIENT_GONE, "gave_up", "The client did not wait for the answer.")
        return working.result()
    finally:
        working.cancel()
        gone.cancel()
