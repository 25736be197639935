"""Recognise an image by its content, and name the cause when it cannot be read."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import (  # noqa: F401  (importing a plug-in registers it)
    AvifImagePlugin,
    BmpImagePlugin,
    GifImagePlugin,
    Image,
    ImageFile,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)

from oodgate.errors import ImageError, install_hint, one_line

with suppress(ModuleNotFoundError):
    import pillow_heif

    pillow_heif.register_heif_opener()

ImageSource = (
    str
    | os.PathLike[str]
    | bytes
    | bytearray
    | memoryview
    | io.BufferedIOBase
    | Image.Image
    | NDArray[Any]
)

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "HEIF")
SIGNATURE_BYTES = 16
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def read_source(source: ImageSource) -> bytes | Image.Image | NDArray[Any]:
    """The bytes of a file, or an image that is in memory already."""
    if isinstance(source, str | os.PathLike):
        try:
            return Path(source).read_bytes()
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or one_line(error)
            raise ImageError(f"The file cannot be read: {cause}.") from error
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, io.BufferedIOBase):
        return source.read()
    if isinstance(source, ImageFile.ImageFile) and source.tile and source.format in FORMATS:
        # Opened but not loaded: its file gives the very pixels that its path would.
        if source.fp is None or getattr(source.fp, "closed", False):
            raise ImageError("The PIL image was closed before it was loaded.")
        if source.tell() == 0:
            source.fp.seek(0)
            return source.fp.read()
    if isinstance(source, Image.Image):
        with naming_cause("PIL image"):
            source.load()
        return source
    if isinstance(source, np.ndarray):
        return source
    raise ImageError(
        f"Expected a path, bytes, a PIL image or an array; got {type(source).__name__}."
    )


def candidate_formats(data: bytes) -> list[str]:
    """The supported formats whose signature `data` starts with."""
    checks = {name: Image.OPEN[name][1] for name in FORMATS if name in Image.OPEN}
    return [name for name, check in checks.items() if check and check(data[:SIGNATURE_BYTES])]


def open_image(data: bytes) -> ImageFile.ImageFile:
    """Parse the header. No pixel is decoded yet."""
    if not data:
        raise ImageError("The image is empty (0 bytes).")
    formats = candidate_formats(data)
    try:
        if not formats:
            raise ImageError(
                "This is not an image in a supported format "
                "(JPEG, PNG, WebP, AVIF, TIFF, BMP, GIF or HEIC)."
            )
        with naming_cause(formats[-1]):
            return Image.open(io.BytesIO(data), formats=formats)
    except ImageError:
        if data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS and "HEIF" not in Image.OPEN:
            raise ImageError(f"Reading HEIC needs an extra. Run: {install_hint('heic')}") from None
        raise


@contextmanager
def naming_cause(kind: str) -> Iterator[None]:
    """Turn whatever a codec raises on a bad file into an `ImageError`."""
    try:
        yield
    except ImageError:
        raise
    except (Image.DecompressionBombError, MemoryError) as error:
        message = f"The {kind} is too large to decode ({one_line(error)})."
        raise ImageError(message, "image_too_large") from error
    except UnidentifiedImageError as error:
        message = f"The {kind} is truncated, damaged or of an unsupported type."
        raise ImageError(message) from error
    except Exception as error:
        if "truncated" in str(error).lower():
            raise ImageError(f"The {kind} is truncated.") from error
        raise ImageError(f"The {kind} is truncated or damaged ({one_line(error)}).") from error
