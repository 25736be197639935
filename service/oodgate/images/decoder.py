"""Decode one image within the pixel limit and the memory budget."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from oodgate.errors import ImageError
from oodgate.images import framing, jpeg
from oodgate.images.deep_files import open_deep
from oodgate.images.depth import Samples, is_deep, split_alpha
from oodgate.images.opening import ImageSource, naming_cause, open_image, read_source
from oodgate.images.orientation import pending_turn, turned_size
from oodgate.images.spec import ImageSpec, Pixels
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


@dataclass(frozen=True)
class Loaded:
    """An image as its source holds it, before the bundle's rules are applied."""

    content: Image.Image | Samples
    stored_size: tuple[int, int]
    """Width and height before any reduced decoding."""
    turn: Image.Transpose | None = None
    frames: int = 1

    @property
    def upright_size(self) -> tuple[int, int]:
        return turned_size(self.stored_size, self.turn)

    def pixels(self, spec: ImageSpec) -> Pixels:
        image = self.content
        if isinstance(image, Samples):
            image = image.to_8_bit(spec.value_ranges)
        factor = framing.coarse_factor(image.size, spec) if image.size == self.stored_size else 1
        image = framing.on_white(image)
        if self.turn is not None:
            image = image.transpose(self.turn)
        return framing.to_input(image, factor, spec)


@dataclass(frozen=True)
class Decoder:
    """Safe to share between threads. Every failure is an `ImageError`."""

    spec: ImageSpec
    max_megapixels: float = MAX_MEGAPIXELS
    budget: MemoryBudget = field(default_factory=lambda: MemoryBudget(MEMORY_BUDGET_MIB * MIB))

    def decode(self, source: ImageSource) -> Decoded:
        with self.load(source) as loaded:
            return Decoded(loaded.pixels(self.spec), loaded.frames)

    @contextmanager
    def load(self, source: ImageSource) -> Iterator[Loaded]:
        """The image, with its share of the budget held until the block ends."""
        content = read_source(source)
        if isinstance(content, np.ndarray):
            size = _array_size(content)
            with self._room_for(size, "array", content.dtype != np.uint8):
                yield Loaded(_from_array(content), size)
        elif isinstance(content, Image.Image):
            with self._room_for(content.size, "PIL image", is_deep(content)):
                yield Loaded(_from_pillow(content), content.size, pending_turn(content))
        elif deep := open_deep(content):
            with self._room_for(deep.size, deep.format, deep=True):
                samples, turn = deep.load()
                yield Loaded(samples, deep.size, turn, deep.frames)
        else:
            with open_image(content) as image:
                if isinstance(image, JpegImageFile):
                    yield from self._load_jpeg(image, content)
                    return
                with self._room_for(image.size, str(image.format), is_deep(image)):
                    frames = getattr(image, "n_frames", 1)
                    yield Loaded(_from_pillow(image), image.size, pending_turn(image), frames)

    def _load_jpeg(self, image: JpegImageFile, data: bytes) -> Iterator[Loaded]:
        size = image.size
        factor = framing.coarse_factor(size, self.spec)
        image.draft(None, draft := (size[0] // factor, size[1] // factor))
        # A progressive JPEG keeps all its coefficients in memory at any scale.
        with self._room_for(size if image.info.get("progressive") else image.size, "JPEG", False):
            image.load()
            jpeg.require_complete(image, data, draft)
            yield Loaded(image, size, pending_turn(image), getattr(image, "n_frames", 1))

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


def _from_pillow(image: Image.Image) -> Image.Image | Samples:
    image.load()
    return split_alpha(np.asarray(image)) if is_deep(image) else image


def _array_size(array: NDArray[Any]) -> tuple[int, int]:
    if not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise ImageError(
            "An array must have the shape (height, width) or (height, width, 1, 3 or 4); "
            f"got {array.shape}."
        )
    return array.shape[1], array.shape[0]


def _from_array(array: NDArray[Any]) -> Image.Image | Samples:
    if array.dtype != np.uint8:
        return split_alpha(array)
    return Image.fromarray(array[..., 0] if array.shape[2:] == (1,) else array)
