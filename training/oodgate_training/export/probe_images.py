"""Synthetic images for the probe check."""

import numpy as np
from PIL import Image, ImageDraw

from oodgate.images import Pixels

_COUNT = 4


def probe_images(size: int) -> Pixels:
    """Overlapping discs of all sizes over a gradient, which have edges and scales as photos do."""
    random = np.random.default_rng(0)
    images = []
    for number in range(_COUNT):
        corners = Image.fromarray(random.integers(0, 256, (3, 3, 3), dtype=np.uint8))
        image = corners.resize((size, size), Image.Resampling.BICUBIC)
        draw = ImageDraw.Draw(image)
        for rank in range(1, 8 * 4**number):
            centre = random.uniform(0, size, 2).tolist()
            draw.circle(centre, size / 4 / rank**0.5, tuple(random.integers(0, 256, 3).tolist()))
        grain = random.normal(0, 4, (size, size, 3))
        images.append((np.asarray(image) + grain).clip(0, 255).astype(np.uint8))
    return np.stack(images)
