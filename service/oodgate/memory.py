"""One memory budget for request bodies and decoded pixels."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class MemoryBudget:
    """Counts bytes in use. A sole user may pass the limit, so no legal job is shut out."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._bodies = 0
        self._pixels = 0
        self._changed = threading.Condition()

    @property
    def used(self) -> int:
        return self._bodies + self._pixels

    def take(self, size: int, held: int) -> bool:
        """Add `size` bytes to a body that has `held` already, if they fit. Never waits."""
        with self._changed:
            fits = self.used + size <= self.limit or self.used == held
            if fits:
                self._bodies += size
            return fits

    def release(self, size: int) -> None:
        with self._changed:
            self._bodies -= size
            self._changed.notify_all()

    @contextmanager
    def decoding(self, size: int) -> Iterator[None]:
        """Hold `size` bytes for one image, waiting for other images to finish if need be.

        It never waits for bodies, which are released only after their images are decoded.
        However large, an image leaves a quarter of the budget, so it doesn't shut others out.
        """
        size = min(size, self.limit * 3 // 4)
        with self._changed:
            self._changed.wait_for(lambda: not self._pixels or self.used + size <= self.limit)
            self._pixels += size
        try:
            yield
        finally:
            with self._changed:
                self._pixels -= size
                self._changed.notify_all()
