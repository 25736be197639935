"""Decode one image within the pixel limit and the memory budget."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from oodgate.errors import ImageError
from oodgate.images import depth, framing
from oodgate.images.opening import ImageSource, naming_cause, open_image, read_source
from oodgate.images.orientation import pending_turn, upright_size
from oodgate.images.spec import ImageSpec, Pixels, ValueKind
from oodgate.memory import MemoryBudget
from oodgate.options import MAX_MEGAPIXELS, MEMORY_BUDGET_MIB, MIB

# Peak bytes for each pixel, over the codec's buffers and our copies.
_PLAIN_COST = 12
_DEEP_COST = 32
# Pillow and its filters keep a few words for each row and column, which thin strips multiply.
_MAX_SIDE = 2**18
_ARRAY_TYPES = ("uint8", "uint16", "int16", "uint32", "int32", "float16", "float32", "float64")


@dataclass(frozen=True)
class Decoded:
    pixels: Pixels
    """(input_size, input_size, 3), RGB."""
    frames: int = 1


@dataclass(frozen=True, slots=True)
class ImageFacts:
    """What `fit` learns an `ImageSpec` from. Only deep images have a kind and extremes."""

    size: tuple[int, int]
    kind: ValueKind | None = None
    extremes: tuple[float, float] | None = None


@dataclass(frozen=True)
class Decoder:
    """Safe to share between threads. Every failure is an `ImageError`."""

    spec: ImageSpec
    max_megapixels: float = MAX_MEGAPIXELS
    budget: MemoryBudget = field(default_factory=lambda: MemoryBudget(MEMORY_BUDGET_MIB * MIB))

    def decode(self, source: ImageSource) -> Decoded:
        content = read_source(source)
        if isinstance(content, np.ndarray):
            return self._decode_array(content)
        if isinstance(content, Image.Image):
            with self._room_for(content.size, "PIL image", depth.is_deep(content)):
                factor = framing.coarse_factor(content.size, self.spec)
                return Decoded(self._pixels(content, None, factor))
        with open_image(content) as image:
            size = image.size
            factor = framing.coarse_factor(size, self.spec)
            with self._drafted(image, factor):
                pixels = self._pixels(image, content, factor if image.size == size else 1)
                return Decoded(pixels, getattr(image, "n_frames", 1))

    def survey(self, data: bytes, verify: bool) -> ImageFacts:
        """Read the header, and the pixels too if the image is deep or `verify` is set."""
        with open_image(data) as image:
            size = upright_size(image)
            with self._drafted(image, framing.coarse_factor(size, self.spec)):
                if depth.is_deep(image):
                    samples = depth.image_samples(image, data)
                    return ImageFacts(size, samples.kind, samples.extremes())
                if verify:
                    image.load()
                return ImageFacts(size)

    def _drafted(self, image: Image.Image, factor: int) -> AbstractContextManager[None]:
        """Set a JPEG to decode `factor` times smaller, and make room for the result."""
        size = image.size
        if not isinstance(image, JpegImageFile):
            return self._room_for(size, str(image.format), depth.is_deep(image))
        image.draft(None, (size[0] // factor, size[1] // factor))
        # A progressive JPEG keeps all its coefficients in memory at any scale.
        return self._room_for(size if image.info.get("progressive") else image.size, "JPEG", False)

    def _pixels(self, image: Image.Image, data: bytes | None, factor: int) -> Pixels:
        if depth.is_deep(image):
            flat = depth.image_samples(image, data).to_8_bit(self.spec.value_ranges)
        else:
            image.load()
            flat = image
        flat = framing.on_white(flat)
        if (turn := pending_turn(image)) is not None:
            flat = flat.transpose(turn)
        return framing.to_input(flat, factor, self.spec)

    def _decode_array(self, array: NDArray[Any]) -> Decoded:
        shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))
        if not shaped or array.dtype.name not in _ARRAY_TYPES:
            raise ImageError(
                "An array must have the shape (height, width) or (height, width, 1, 3 or 4) and "
                f"hold uint8, 16- or 32-bit integers, or floats; got {array.shape} {array.dtype}."
            )
        size, deep = (array.shape[1], array.shape[0]), array.dtype != np.uint8
        with self._room_for(size, "array", deep):
            if deep:
                image = depth.array_samples(array).to_8_bit(self.spec.value_ranges)
            else:
                image = Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
            return Decoded(self._pixels(image, None, framing.coarse_factor(size, self.spec)))

    @contextmanager
    def _room_for(self, size: tuple[int, int], kind: str, deep: bool) -> Iterator[None]:
        width, height = size
        if not width or not height:
            raise ImageError(f"The {kind} has no pixels.")
        if width * height > self.max_megapixels * 1e6 or max(size) > _MAX_SIDE:
            raise ImageError(
                f"The {kind} decodes to {width:,} x {height:,} pixels; the limit is "
                f"{self.max_megapixels:g} megapixels, and {_MAX_SIDE:,} pixels a side.",
                "image_too_large",
            )
        cost = width * height * (_DEEP_COST if deep else _PLAIN_COST)
        with self.budget.decoding(cost), naming_cause(kind):
            yield
