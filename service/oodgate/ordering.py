"""Ordered, bounded fan-out over a stream."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future


def in_order[Item, Value](
    submit: Callable[[Item], Future[Value]], items: Iterable[Item], window: int
) -> Iterator[tuple[Item, Value]]:
    """Yield each item with its result, reading at most `window` items ahead."""
    pending: deque[tuple[Item, Future[Value]]] = deque()
    try:
        for item in items:
            pending.append((item, submit(item)))
            if len(pending) >= window:
                oldest, future = pending.popleft()
                yield oldest, future.result()
        while pending:
            oldest, future = pending.popleft()
            yield oldest, future.result()
    finally:
        for _, future in pending:
            future.cancel()
