"""Images of more than 8 bits a sample: reading their values, and scaling them to 8 bits."""

import io
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile
from PIL import TiffImagePlugin as Tiff

from oodgate.errors import ImageError
from oodgate.images.spec import ValueKind

_NATIVE_ORDER = "L" if sys.byteorder == "little" else "B"
_OTHER_ORDER = {"B": "L", "L": "B"}


@dataclass(frozen=True)
class Samples:
    """`values` is (height, width) or (height, width, 3); `alpha` runs from 0 to 255."""

    values: NDArray[Any]
    alpha: NDArray[np.uint8] | None = None

    @property
    def kind(self) -> ValueKind:
        return "float" if self.values.dtype.kind == "f" else "integer"

    def extremes(self) -> tuple[float, float] | None:
        """The lowest and highest visible value, or None if every pixel is transparent."""
        visible = self.values if self.alpha is None else self.values[self.alpha > 0]
        if not visible.size:
            return None
        low, high = float(visible.min()), float(visible.max())
        if not np.isfinite([low, high]).all():
            raise ImageError("The image holds NaN or infinite values.")
        return low, high

    def to_8_bit(self, ranges: Mapping[ValueKind, tuple[float, float]]) -> Image.Image:
        low, high = self._scale(ranges.get(self.kind))
        work = np.result_type(self.values.dtype, np.float32)
        scaled = np.subtract(self.values, low, dtype=work)
        np.clip(scaled, 0, high - low, out=scaled)
        scaled *= 255 / (high - low)
        image = Image.fromarray(np.rint(scaled, out=scaled).astype(np.uint8))
        if self.alpha is not None:
            image.putalpha(Image.fromarray(self.alpha))
        return image

    def _scale(self, fitted: tuple[float, float] | None) -> tuple[float, float]:
        if self.kind == "integer":
            limits = np.iinfo(self.values.dtype)
            return fitted or (limits.min, limits.max)
        low, high = self.extremes() or (0, 1)
        if fitted is None and (low < 0 or high > 1):
            raise ImageError(
                f"The image holds floats from {low:.4g} to {high:.4g}. The detector was fitted "
                "on no float images, so it can scale only floats from 0 to 1.",
                "unknown_range",
            )
        return fitted or (0, 1)


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F")) or _is_deep_colour(image)


def array_samples(array: NDArray[Any]) -> Samples:
    """Split a (height, width[, 1 to 4]) array into values and opacity."""
    if array.ndim == 2 or array.shape[2] == 3:
        return Samples(array)
    if array.shape[2] == 1:
        return Samples(array[..., 0])
    opaque = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    alpha = np.rint(np.nan_to_num(array[..., -1] * np.float32(255 / opaque)).clip(0, 255))
    values = array[..., 0] if array.shape[2] == 2 else array[..., :3]
    return Samples(values, alpha.astype(np.uint8))


def image_samples(image: Image.Image, data: bytes | None) -> Samples:
    """Load a deep image. `data` is its file, if it has not been loaded yet."""
    if data is not None and _is_deep_colour(image):
        values = _deep_colour(image, data)
    elif isinstance(image, Tiff.TiffImageFile):
        values = _tiff_grey(image)
    else:
        values = np.asarray(image)
    if (key := image.info.get("transparency")) is None:
        return array_samples(values)
    shown = np.atleast_3d(values != key).any(axis=2)
    return Samples(values, np.where(shown, np.uint8(255), np.uint8(0)))


def _tiff_grey(image: Tiff.TiffImageFile) -> NDArray[Any]:
    """Pillow hands every signed or 32-bit TIFF over as int32; give back the file's own type."""
    values: NDArray[Any] = np.asarray(image)
    tags = image.tag_v2
    if image.mode == "I":
        sign = "i" if tags.get(Tiff.SAMPLEFORMAT, (1,))[0] == 2 else "u"
        values = values.astype(f"{sign}{tags[Tiff.BITSPERSAMPLE][0] // 8}")
    white_is_zero = tags.get(Tiff.PHOTOMETRIC_INTERPRETATION) == 0
    return ~values if white_is_zero and image.mode != "F" else values


def _layout(tile: ImageFile._Tile) -> str:
    """Pillow's name for how a file packs its samples, such as "RGB;16B"."""
    return str(tile.args[0] if isinstance(tile.args, tuple) else tile.args)


def _is_deep_colour(image: Image.Image) -> bool:
    if not (isinstance(image, ImageFile.ImageFile) and image.format in ("PNG", "TIFF")):
        return False
    layouts = ("RGB;16", "RGBA;16", "RGBX;16", "LA;16")
    return bool(image.tile) and _layout(image.tile[0]).startswith(layouts)


def _deep_colour(image: Image.Image, data: bytes) -> NDArray[Any]:
    """All 16 bits of a colour image.

    Pillow keeps only each sample's high byte, which leaves a 12-bit camera 16 levels. Decoding
    again with the byte order reversed yields the low bytes.
    """
    again = Image.open(io.BytesIO(data), formats=["PNG", "TIFF"])
    layout = _layout(again.tile[0])
    if layout == "LA;16B":
        return _decode_as(again, "RGBA").view(">u2")
    order = _OTHER_ORDER[layout[-1].replace("N", _NATIVE_ORDER)]
    values = np.asarray(image).astype(np.uint16)
    values <<= 8
    values |= _decode_as(again, layout[:-1] + order)
    return values


def _decode_as(image: ImageFile.ImageFile, layout: str) -> NDArray[np.uint8]:
    image.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in image.tile
    ]
    return np.asarray(image)
