"""Run a set of images through a graph, the way the service does."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from oodgate.console import say, track
from oodgate.errors import ImageError, OodgateError
from oodgate.images import Decoder, ImageSpec
from oodgate.runtime import Graph, Pipeline
from oodgate_training.survey import Entry, ImageSet


@dataclass(frozen=True)
class Rows:
    """One output of a graph, with a row for each entry."""

    entries: list[Entry]
    values: NDArray[Any]


def run_graph(graph: Graph, images: ImageSet, spec: ImageSpec, output: str, task: str) -> Rows:
    """`output` for each readable image, in the set's order."""
    readings = track(Pipeline(graph, Decoder(spec)).map(images), task, len(images))
    values: dict[int, NDArray[Any]] = {}
    for (sample, reading), entry in zip(readings, images.in_reading_order(), strict=True):
        if isinstance(reading, ImageError):
            say(f"Skipped {sample.name}: {reading}")
        else:
            values[entry.position] = reading.outputs[output].copy()
    entries = [entry for entry in images.entries if entry.position in values]
    if not entries:
        raise OodgateError(f"{task} failed: none of the images could be used.")
    return Rows(entries, np.stack([values[entry.position] for entry in entries]))
