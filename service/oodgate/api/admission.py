"""Bound the work that the service holds: bytes in memory, and images waiting."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from oodgate.api.refusals import Refusal
from oodgate.memory import MemoryBudget


class Admission:
    """Used from the event loop only. An idle server admits any request, however large."""

    def __init__(self, budget: MemoryBudget, max_queue: int) -> None:
        self.budget = budget
        self.max_queue = max_queue
        self.queued: Counter[str] = Counter()
        """Images by model. All models share one limit."""

    def require_room(self, images: int) -> None:
        queued = self.queued.total()
        if queued and queued + images > self.max_queue:
            raise Refusal(503, "overloaded", "The queue is full. Try again shortly.")

    @contextmanager
    def ticket(self, model: str) -> Iterator["Ticket"]:
        self.require_room(1)  # before the body is read
        ticket = Ticket(self, model)
        try:
            yield ticket
        finally:
            self.budget.release(ticket.bytes)
            self.queued[model] -= ticket.images


class Ticket:
    """What one request holds."""

    def __init__(self, admission: Admission, model: str) -> None:
        self._admission, self._model = admission, model
        self.bytes = 0
        self.images = 0

    def hold(self, size: int) -> None:
        if not self._admission.budget.take(size, held=self.bytes):
            raise Refusal(503, "overloaded", "The memory budget is full. Try again shortly.")
        self.bytes += size

    def enqueue(self, images: int) -> None:
        self._admission.require_room(images)
        self._admission.queued[self._model] += images
        self.images += images

    def finish_image(self) -> None:
        self._admission.queued[self._model] -= 1
        self.images -= 1
