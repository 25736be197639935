"""Read a TIFF's values whole, or not at all: tifffile pads a short strip, and merely logs it."""

import logging
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from oodgate.errors import ImageError

if TYPE_CHECKING:
    from tifffile import TiffPage

_reading = ContextVar("reading", default=False)


def read_whole(page: TiffPage) -> NDArray[Any]:
    # Unlike the filter below, this holds in a program that has switched logging off.
    ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=False))
    if not page.is_contiguous and max(ends) > page.parent.filehandle.size:
        raise ImageError("The TIFF is truncated.")
    with _reading.set(True):
        return page.asarray(squeeze=False, maxworkers=1)


def _raise_errors(record: logging.LogRecord) -> bool:
    if _reading.get() and record.levelno >= logging.ERROR:
        raise ImageError("The TIFF is truncated or damaged: some of its pixels are missing.")
    return True


logging.getLogger("tifffile").addFilter(_raise_errors)
