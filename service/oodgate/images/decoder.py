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
from oodgate.images import framing
from oodgate.images.deep_files import open_deep
from oodgate.images.depth import is_deep, split_alpha
from oodgate.images.opening import ImageSource, naming_cause, open_image, read_source
from oodgate.images.orientation import pending_turn, turned_size
from oodgate.images.spec import ImageSpec, Pixels, ValueKind
from oodgate.memory import MemoryBudget
from oodgate.options import MAX_MEGAPIXELS, MEMORY_BUDGET_MIB, MIB

# Peak bytes for each pixel, over the codec's buffers and our copies.
_PLAIN_COST = 12
_DEEP_COST = 32
# Pillow and its filters keep a few words for each row and column, which thin strips multiply.
_MAX_SIDE = 2**18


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
            return Decoded(self._from_array(content))
        if isinstance(content, Image.Image):
            with self._room_for(content.size, "PIL image", is_deep(content)):
                return Decoded(self._pixels(content, pending_turn(content)))
        if deep := open_deep(content):
            with self._room_for(deep.size, deep.format, deep=True):
                return Decoded(self._pixels(self._to_8_bit(deep.load()), deep.turn), deep.frames)
        with open_image(content) as image:
            stored = image.size
            with self._drafted(image):
                image.load()
                pixels = self._pixels(image, pending_turn(image), reduced=image.size != stored)
                return Decoded(pixels, getattr(image, "n_frames", 1))

    def survey(self, data: bytes, verify: bool) -> ImageFacts:
        """Read the header, and the pixels too if the image is deep or `verify` is set."""
        if deep := open_deep(data):
            with self._room_for(deep.size, deep.format, deep=True):
                return _deep_facts(deep.load(), turned_size(deep.size, deep.turn))
        with open_image(data) as image:
            # Pillow reports a TIFF's size upright, and would load a PNG to look for a late tag.
            size = turned_size(image.size, pending_turn(image) if "exif" in image.info else None)
            with self._drafted(image):
                if is_deep(image):
                    return _deep_facts(np.asarray(image), size)
                if verify:
                    image.load()
                return ImageFacts(size)

    def _drafted(self, image: Image.Image) -> AbstractContextManager[None]:
        """Set a JPEG to decode at reduced size, and make room for the result."""
        size = image.size
        if not isinstance(image, JpegImageFile):
            return self._room_for(size, str(image.format), is_deep(image))
        factor = framing.coarse_factor(size, self.spec)
        image.draft(None, (size[0] // factor, size[1] // factor))
        # A progressive JPEG keeps all its coefficients in memory at any scale.
        return self._room_for(size if image.info.get("progressive") else image.size, "JPEG", False)

    def _from_array(self, array: NDArray[Any]) -> Pixels:
        if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
            raise ImageError(
                "An array must have the shape (height, width) or (height, width, 1, 3 or 4); "
                f"got {array.shape}."
            )
        deep = array.dtype != np.uint8
        with self._room_for((array.shape[1], array.shape[0]), "array", deep):
            if deep:
                return self._pixels(self._to_8_bit(array))
            return self._pixels(
                Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
            )

    def _to_8_bit(self, values: NDArray[Any]) -> Image.Image:
        return split_alpha(values).to_8_bit(self.spec.value_ranges)

    def _pixels(
        self, image: Image.Image, turn: Image.Transpose | None = None, reduced: bool = False
    ) -> Pixels:
        flat = framing.on_white(self._to_8_bit(np.asarray(image)) if is_deep(image) else image)
        if turn is not None:
            flat = flat.transpose(turn)
        factor = 1 if reduced else framing.coarse_factor(flat.size, self.spec)
        return framing.to_input(flat, factor, self.spec)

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


def _deep_facts(values: NDArray[Any], size: tuple[int, int]) -> ImageFacts:
    samples = split_alpha(values)
    return ImageFacts(size, samples.kind, samples.extremes())
