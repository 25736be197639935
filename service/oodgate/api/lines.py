"""Write log lines on a thread of their own, so that a slow or full disk never holds a request."""

import atexit
import logging
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path

_MAX_WAITING = 50_000
_SECONDS_TO_FLUSH = 3
_SECONDS_BETWEEN_WRITES = 0.1  # waking this thread for each line costs more than a refusal does
_log = logging.getLogger(__name__)


class LineWriter:
    """Appends to a path or a file descriptor. Lines that cannot be written are counted."""

    def __init__(self, target: Path | int) -> None:
        self.dropped = 0
        self._target = target
        self._failing = False
        self._lines: queue.Queue[str | None] = queue.Queue(_MAX_WAITING)
        self._append(b"")  # a wrong path shows at the start
        self._thread = threading.Thread(target=self._run, name="oodgate-log", daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def write(self, line: str) -> None:
        try:
            self._lines.put_nowait(line)
        except queue.Full:
            self.dropped += 1

    def close(self) -> None:
        """Write what is waiting, unless the target is stuck."""
        with suppress(queue.Full):
            self._lines.put(None, timeout=_SECONDS_TO_FLUSH)
            self._thread.join(_SECONDS_TO_FLUSH)

    def _run(self) -> None:
        while True:
            batch = [self._lines.get()]
            batch += [self._lines.get() for _ in range(self._lines.qsize())]
            self._write_all([line for line in batch if line is not None])
            if None in batch:
                return
            time.sleep(_SECONDS_BETWEEN_WRITES)

    def _write_all(self, lines: list[str]) -> None:
        # A failed write may have left half a line, which must not spoil the next one.
        text = "\n" * self._failing + "".join(f"{line}\n" for line in lines)
        try:
            self._append(text.encode(errors="backslashreplace"))
        except OSError as error:
            self.dropped += len(lines)
            if not self._failing:
                _log.error("Cannot write to %s: %s.", self._target, error.strerror)
            self._failing = True
        else:
            self._failing = False

    def _append(self, data: bytes) -> None:
        # Opened each time, so a log that was rotated by renaming is started anew.
        with open(self._target, "ab", closefd=isinstance(self._target, Path)) as file:
            file.write(data)
