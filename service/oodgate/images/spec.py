"""What a bundle needs to know to turn an image into its graph's input."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, PositiveInt

Pixels = NDArray[np.uint8]
ValueKind = Literal["integer", "float"]


class ImageSpec(BaseModel, frozen=True):
    input_size: PositiveInt
    """The side of the square that the network takes."""

    detail: tuple[PositiveInt, PositiveInt] | None = None
    """The training images' width and height, if below the input size. Larger images are
    reduced to it first, or their sharpness alone would read as OOD."""

    value_ranges: dict[ValueKind, tuple[float, float]] = {}
    """The lowest and highest value in the training images of more than 8 bits."""
