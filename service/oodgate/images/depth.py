"""Scale images of more than 8 bits a sample to 8."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from oodgate.errors import ImageError
from oodgate.images.spec import ValueKind

_TYPES = ("int8", "uint16", "int16", "uint32", "int32", "float16", "float32", "float64")


@dataclass(frozen=True)
class Samples:
    """`values` is (height, width) or (height, width, 3); `alpha` runs from 0 to 255."""

    values: NDArray[Any]
    alpha: NDArray[np.uint8] | None = None
    bits: int | None = None
    """Of unsigned integers, if the file packs fewer than their type holds."""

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
            return fitted or self._type_range()
        low, high = self.extremes() or (0, 1)
        if fitted is None and (low < 0 or high > 1):
            raise ImageError(
                f"The image holds floats from {low:.4g} to {high:.4g}. The detector was fitted "
                "on no float images, so it can scale only floats from 0 to 1.",
                "unknown_range",
            )
        return fitted or (0, 1)

    def _type_range(self) -> tuple[float, float]:
        limits = np.iinfo(self.values.dtype)
        if limits.bits == 32:
            low, high = self.extremes() or (0, 0)
            if 0 < high - low < 2**24:
                raise ImageError(
                    f"The image holds 32-bit integers from {low:.0f} to {high:.0f}, which is one "
                    "flat grey on their type's scale. The detector was fitted on no such images.",
                    "unknown_range",
                )
        return limits.min, 2**self.bits - 1 if self.bits else limits.max


def is_deep(image: Image.Image) -> bool:
    return image.mode.startswith(("I", "F"))


def split_alpha(array: NDArray[Any]) -> Samples:
    """From (height, width), or (height, width, channels) with alpha as a 2nd or 4th channel."""
    if array.dtype.name not in _TYPES:
        raise ImageError(
            f"The image holds {array.dtype} values, whose range is unknown. "
            "Use integers of 8, 16 or 32 bits, or floats."
        )
    if array.ndim == 2 or array.shape[2] == 3:
        return Samples(array)
    if array.shape[2] == 1:
        return Samples(array[..., 0])
    opaque = 1 if array.dtype.kind == "f" else np.iinfo(array.dtype).max
    alpha = np.rint(np.nan_to_num(array[..., -1] * np.float32(255 / opaque)).clip(0, 255))
    values = array[..., 0] if array.shape[2] == 2 else array[..., :3]
    return Samples(values, alpha.astype(np.uint8))
