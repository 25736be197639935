"""The service's log: a JSON object a line, or plain text on a terminal."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from oodgate.api.lines import LineWriter
from oodgate.console import printable
from oodgate.options import LogLevel


def event(name: str, **fields: object) -> dict[str, Any]:
    """The `extra` of a log call."""
    return {"fields": {"event": name, **fields}}


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


class _Handler(logging.Handler):
    def __init__(self, writer: LineWriter, as_text: bool) -> None:
        super().__init__()
        self._writer, self._as_text = writer, as_text

    def emit(self, record: logging.LogRecord) -> None:
        fields = getattr(record, "fields", {})
        fields = {key: value for key, value in fields.items() if value is not None}
        if record.exc_info:
            fields["traceback"] = "".join(traceback.format_exception(*record.exc_info))
        if self._as_text:
            pairs = (f"{key}={value}" for key, value in fields.items() if key != "event")
            self._writer.write(printable(" ".join([record.getMessage(), *pairs])))
        else:
            head = {"time": timestamp(), "level": record.levelname.lower()}
            self._writer.write(json.dumps(head | {"message": record.getMessage()} | fields))


def start_log(level: LogLevel) -> LineWriter:
    """Send our records from `level` up, and libraries' warnings, to standard error."""
    writer = LineWriter(sys.stderr.fileno())
    logging.basicConfig(handlers=[_Handler(writer, sys.stderr.isatty())], force=True)
    logging.captureWarnings(True)
    logging.getLogger("oodgate").setLevel(level.upper())
    logging.getLogger("oodgate.api.server").setLevel(logging.INFO)  # the address is always shown
    return writer
