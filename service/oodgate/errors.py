"""Errors that a user can act on. Each message is one line that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

ImageErrorCode = Literal["unreadable_image", "image_too_large", "unknown_range", "no_score"]


class OodgateError(Exception):
    """A problem with the input or the machine, not a bug."""


class ImageError(OodgateError):
    """One image cannot be scored. Its neighbours are not affected."""

    def __init__(self, message: str, code: ImageErrorCode = "unreadable_image") -> None:
        super().__init__(message)
        self.code = code


def one_line(error: BaseException, limit: int = 300) -> str:
    """A library's error text, fit to be quoted in one of our messages."""
    text = " ".join(str(error).split()) or type(error).__name__
    return text.rstrip(".") if len(text) <= limit else f"{text[:limit]}.."


def install_hint(extra: str) -> str:
    return f"pip install 'oodgate[{extra}]'"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise OodgateError(f"{error.name} is not installed. Run: {install_hint(extra)}") from error
