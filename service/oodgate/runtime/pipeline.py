"""A pool that decodes, one bounded queue, and the streams that run the graph."""

import os
import queue
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from time import perf_counter

import numpy as np
from joblib import cpu_count

from oodgate.datasets import Sample
from oodgate.errors import ImageError
from oodgate.images import Decoded, Decoder, ImageSource
from oodgate.memory import MemoryBudget
from oodgate.ordering import in_order
from oodgate.runtime.graph import Graph, Outputs


@dataclass(frozen=True)
class Reading:
    """The graph's outputs for one image."""

    outputs: Outputs
    frames: int
    checksum: int
    """Of the pixels: equal for two files that show the very same picture."""
    seconds: dict[str, float]
    """Spent in each stage: `queue`, `decode` and `inference`."""


@dataclass(frozen=True)
class _Job:
    image: Decoded
    future: Future[Reading | ImageError]
    submitted: float
    decode_seconds: float

    def reading(self, outputs: Outputs, started: float, finished: float) -> Reading:
        seconds = {
            "queue": started - self.submitted - self.decode_seconds,
            "decode": self.decode_seconds,
            "inference": finished - started,
        }
        checksum = zlib.crc32(self.image.pixels.tobytes())
        return Reading(outputs, self.image.frames, checksum, seconds)


class Pipeline:
    """Runs one stream a core on a CPU, and one stream on a GPU.

    A stream takes whatever is queued, up to the graph's batch size, and never waits for more.
    So batches form under load, and a lone image is not delayed.
    """

    def __init__(self, graph: Graph, decoder: Decoder, threads: int | None = None) -> None:
        self.graph = graph
        self.decoder = decoder
        self.threads: int = threads or cpu_count()  # which honours a container's quota
        self._stream_count = self.threads if graph.device == "cpu" else 1
        self.window = 2 * (self._stream_count * graph.max_batch + self.threads)
        """How many images a caller keeps in flight to use the whole machine."""
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._queue: queue.Queue[_Job] = queue.Queue(2 * self._stream_count * self.graph.max_batch)
        self._decoders = ThreadPoolExecutor(self.threads, "oodgate-decode")
        self._streams = ThreadPoolExecutor(self._stream_count, "oodgate-stream")

    def submit(self, image: ImageSource) -> Future[Reading | ImageError]:
        """Start on one image. Cancelling the future drops the work that has not begun."""
        if self._process != os.getpid():  # a fork inherits the pools, but not their threads
            self.decoder = replace(self.decoder, budget=MemoryBudget(self.decoder.budget.limit))
            self._start()
        future: Future[Reading | ImageError] = Future()
        self._decoders.submit(self._decode, image, future, perf_counter())
        return future

    def map(self, samples: Iterable[Sample]) -> Iterator[tuple[Sample, Reading | ImageError]]:
        return in_order(lambda sample: self.submit(sample.image), samples, self.window)

    def _decode(
        self, image: ImageSource, future: Future[Reading | ImageError], submitted: float
    ) -> None:
        if future.cancelled():
            return
        started = perf_counter()
        try:
            decoded = self.decoder.decode(image)
            self._queue.put(_Job(decoded, future, submitted, perf_counter() - started))
        except ImageError as error:
            if future.set_running_or_notify_cancel():
                # A fresh error, since the traceback would keep the half-decoded image alive.
                future.set_result(ImageError(str(error), error.code))
            return
        except Exception as error:
            if future.set_running_or_notify_cancel():
                future.set_exception(error)
            return
        try:
            self._streams.submit(self._run_batch)
        except RuntimeError:  # Python is exiting, and waits for us: don't leave the queue full
            self._run_batch()

    def _run_batch(self) -> None:
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            while len(jobs) < self.graph.max_batch:
                job = self._queue.get_nowait()
                if job.future.set_running_or_notify_cancel():
                    jobs.append(job)
        if not jobs:
            return
        started = perf_counter()
        try:
            batch = self.graph.run([job.image.pixels for job in jobs])
        except Exception as error:
            for job in jobs:
                job.future.set_exception(error)
            return
        finished = perf_counter()
        for row, job in enumerate(jobs):
            outputs = {name: values[row] for name, values in batch.items()}
            if all(np.isfinite(value).all() for value in outputs.values()):
                job.future.set_result(job.reading(outputs, started, finished))
            else:
                message = f"The {self.graph.precision} graph gave no finite score for this image."
                job.future.set_result(ImageError(message, "no_score"))
