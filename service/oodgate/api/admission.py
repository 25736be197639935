"""Bound the work that the service holds: bytes in memory, and images waiting."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from oodgate.api.refusals import Refusal
from oodgate.memory import MemoryBudget

# A client that leaves sooner was not driven off by the queue.
_SECONDS_OF_A_LONG_WAIT = 1
_SHORTEST_QUEUE = 32


class Admission:
    """Used from the event loop only. An idle server admits any request, however large.

    In a queue longer than its clients' patience, every image would start just as its client
    left, and no one would be answered. So the place of a client that tires of waiting is not
    given out again until the queue has emptied.
    """

    def __init__(self, budget: MemoryBudget, max_queue: int) -> None:
        self.budget = budget
        self.max_queue = max_queue
        self._places = max_queue
        self.queued: Counter[str] = Counter()
        """Images by model. All models share one limit."""

    def has_room(self, images: int) -> bool:
        queued = self.queued.total()
        if not queued:
            self._places = self.max_queue
        return not queued or queued + images <= self._places

    def require_room(self, images: int) -> None:
        if not self.has_room(images):
            raise Refusal(503, "overloaded", "The queue is full. Try again shortly.")

    @contextmanager
    def ticket(self, model: str) -> Iterator[Ticket]:
        self.require_room(1)  # before the body is read
        ticket = Ticket(self, model)
        try:
            yield ticket
        finally:
            self.budget.release(ticket.bytes)
            self.queued[model] -= ticket.images
            if ticket.images and time.monotonic() - ticket.enqueued > _SECONDS_OF_A_LONG_WAIT:
                self._places = min(self._places, max(self.queued.total(), _SHORTEST_QUEUE))


class Ticket:
    """What one request holds."""

    def __init__(self, admission: Admission, model: str) -> None:
        self._admission, self._model = admission, model
        self.bytes = 0
        self.images = 0
        self.enqueued = 0.0

    def hold(self, size: int) -> None:
        if not self._admission.budget.take(size, held=self.bytes):
            raise Refusal(503, "overloaded", "The memory budget is full. Try again shortly.")
        self.bytes += size

    def enqueue(self, images: int) -> None:
        self._admission.require_room(images)
        self._admission.queued[self._model] += images
        self.images += images
        self.enqueued = time.monotonic()

    def finish_image(self) -> None:
        self._admission.queued[self._model] -= 1
        self.images -= 1
