"""Progress and notices, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator

from rich import progress
from rich.console import Console

SECONDS_BETWEEN_LOG_LINES = 10


def printable(text: str) -> str:
    """Escape control characters, so that a file name cannot forge a line or drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def track[Item](items: Iterable[Item], task: str, total: int) -> Iterator[Item]:
    """Pass `items` through, with a bar on a terminal and an occasional line in a log."""
    if sys.stderr.isatty():
        columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
        with progress.Progress(
            *columns, console=Console(stderr=True), redirect_stdout=sys.stdout.isatty()
        ) as bar:
            yield from bar.track(items, total=total, description=printable(task))
        return
    say(f"{task}: {total:,} to do")
    shown = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - shown > SECONDS_BETWEEN_LOG_LINES:
            say(f"{task}: {done:,} of {total:,}")
            shown = time.monotonic()
