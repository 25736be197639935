"""Read all the bits of PNG and TIFF files that have more than 8 a sample.

Pillow keeps only the high byte of 16-bit colour, which leaves a 12-bit camera 16 levels, and it
misreads or refuses many scientific TIFFs. The libraries that don't are imported on first use.
"""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from oodgate.errors import ImageError
from oodgate.images.depth import Samples, split_alpha
from oodgate.images.opening import candidate_formats, naming_cause, open_image
from oodgate.images.orientation import TURNS, pending_turn
from oodgate.images.tiff_values import read_whole

_PNG_DEPTH_AT = 24
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2
_PREMULTIPLIED, _ALPHA = 1, 2


@dataclass(frozen=True)
class DeepFile:
    format: str
    size: tuple[int, int]
    frames: int
    load: Callable[[], tuple[Samples, Image.Transpose | None]]
    """Gives the values as stored, and the turn that sets them upright."""


def open_deep(data: bytes) -> DeepFile | None:
    """Parse the header. None if the file is one for Pillow."""
    formats = candidate_formats(data)
    if "PNG" in formats and data[_PNG_DEPTH_AT : _PNG_DEPTH_AT + 1] == b"\x10":
        return _open_png(data)
    if "TIFF" in formats:
        with naming_cause("TIFF"):
            return _open_tiff(data)
    return None


def _open_png(data: bytes) -> DeepFile:
    from imagecodecs import png_decode

    image = open_image(data)

    def load() -> tuple[Samples, Image.Transpose | None]:
        # The tag may follow the pixels, and Pillow decodes them all to find out.
        turn = pending_turn(image) if b"eXIf" in data or b"profile type exif" in data else None
        image.close()
        return split_alpha(png_decode(data)), turn

    return DeepFile("PNG", image.size, getattr(image, "n_frames", 1), load)


def _open_tiff(data: bytes) -> DeepFile | None:
    from tifffile import TiffFile

    file = TiffFile(io.BytesIO(data), is_lsm=False, is_ndpi=False, is_scanimage=False)
    page = file.pages.first
    if page.is_reduced and page.subifds:
        raise ImageError("The TIFF starts with a mere preview, as a camera's raw file does.")
    bits = int(np.max(page.bitspersample))
    if bits <= 8 and page.dtype != np.int8:
        return None
    planes, depth, height, width, channels = page.shaped
    colours = 3 if page.photometric == _RGB else 1
    extra = planes * channels - colours
    if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
        if planes == 1:
            return None
        raise ImageError("A 16-bit TIFF in separate planes must be grey or RGB.")
    has_alpha = page.extrasamples[:1] in ((_PREMULTIPLIED,), (_ALPHA,))
    if depth > 1 or extra not in (0, 1) or (extra and colours == 1 and not has_alpha):
        raise ImageError(f"The TIFF is neither a grey nor an RGB picture: it is {page.shape}.")
    if math.prod(page.chunks) > 4 * max(width * height, 4096**2):
        raise ImageError("The TIFF is damaged: its tiles are far larger than the image.")

    def load() -> tuple[Samples, Image.Transpose | None]:
        stored = read_whole(page)
        values = np.moveaxis(stored, 0, -1).reshape(height, width, -1)
        samples = replace(
            split_alpha(values if has_alpha else values[..., :colours]),
            bits=bits if values.dtype.kind == "u" else None,
        )
        # Floats have no white to count down from, and their writers often set this by mistake.
        if page.photometric == _WHITE_IS_ZERO and samples.kind == "integer":
            samples.values[...] = 2**bits - 1 - samples.values if samples.bits else ~samples.values
        if page.extrasamples[:1] == (_PREMULTIPLIED,):
            opacity = values[..., -1:] / (2**bits - 1 if samples.bits else 1)
            np.divide(
                values[..., :-1], opacity, values[..., :-1], where=opacity > 0, casting="unsafe"
            )
        return samples, TURNS.get(page.tags.valueof("Orientation", 1))

    return DeepFile("TIFF", (width, height), len(file.pages), load)
