"""One graph on one device, with the batch sizes that it runs at."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oodgate.images import Pixels
from oodgate.options import Precision
from oodgate.runtime.sessions import GraphError, Hardware, cause_of, open_session

Outputs = dict[str, NDArray[Any]]
"""A graph's outputs by name: `embedding` and, in a bundle, `score` and perhaps `class`."""

INPUT = "pixels"
GPU_BATCH = 32


class Graph:
    """Takes (batch, size, size, 3) uint8 pixels. Any number of threads may call `run`."""

    def __init__(
        self,
        model: Path | bytes,
        precision: Precision,
        device: Hardware = "cpu",
        max_batch: int | None = None,
    ) -> None:
        self.precision = precision
        self.device = device
        # int8 takes one activation scale for a whole call, so a batch would mix its images.
        default_batch = GPU_BATCH if device == "cuda" else 1
        self.max_batch = 1 if precision == "int8" else max_batch or default_batch
        # CUDA plans anew for every shape, so batches are padded to these few.
        powers = (2**n for n in range(self.max_batch.bit_length()))
        self.batch_sizes = sorted({*powers, self.max_batch})
        self._session = open_session(model, device)
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, images: Sequence[Pixels] | Pixels) -> Outputs:
        """The outputs for any number of images, one row each."""
        calls = [self._call(batch) for batch in batched(images, self.max_batch, strict=False)]
        return {name: np.concatenate([call[name] for call in calls]) for name in self._names}

    def warm(self, image: Pixels) -> None:
        """Run each batch size once, so that no request pays for planning."""
        for size in self.batch_sizes:
            self._call([image] * size)

    def _call(self, images: Sequence[Pixels]) -> Outputs:
        size = next(size for size in self.batch_sizes if size >= len(images))
        batch = np.stack([*images, *[images[0]] * (size - len(images))])
        try:
            values = self._session.run(None, {INPUT: batch})
        except Exception as error:
            raise GraphError(f"The {self.precision} graph failed: {cause_of(error)}.") from error
        return {name: value[: len(images)] for name, value in zip(self._names, values, strict=True)}
