"""From an upright 8-bit image of any mode and size to the network's square RGB input."""

import numpy as np
from PIL import Image

from oodgate.images.spec import ImageSpec, Pixels

# A coarse reduction stops this far above the final size, where a proper filter takes over.
_HEADROOM = 1.5


def coarse_factor(size: tuple[int, int], spec: ImageSpec) -> int:
    """By how much to shrink an image before filtering: one of the scales that JPEG decodes at.

    Other formats are averaged by the same factor, so that copies take the same steps.
    """
    room = min(size) / (_HEADROOM * max(spec.detail or [spec.input_size]))
    return next((factor for factor in (8, 4, 2) if factor <= room), 1)


def on_white(image: Image.Image) -> Image.Image:
    """`image` in mode L or RGB, with no transparency left."""
    if image.has_transparency_data:
        layer = image if image.mode == "RGBA" else image.convert("RGBA")
        flat = Image.new("RGB", image.size, "white")
        flat.paste(layer, mask=layer)
        return flat
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")


def to_input(image: Image.Image, factor: int, spec: ImageSpec) -> Pixels:
    """Resize the whole image, after averaging blocks of `factor` pixels a side."""
    if factor > 1:
        image = image.reduce(factor)
    if spec.detail:
        image = _resize(image, min(image.width, spec.detail[0]), min(image.height, spec.detail[1]))
    image = _resize(image, spec.input_size, spec.input_size)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _resize(image: Image.Image, width: int, height: int) -> Image.Image:
    if image.size == (width, height):
        return image
    return image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=4)
