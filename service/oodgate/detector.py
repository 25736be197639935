"""Score images with a bundle."""

import os
from collections.abc import Iterable, Iterator
from io import BufferedIOBase
from typing import Self

import numpy as np
from PIL import Image

from oodgate.bundle import Bundle
from oodgate.bundle.manifest import PROBES_FILE
from oodgate.datasets.sample import Sample, path_text, unnamed
from oodgate.errors import ImageError
from oodgate.images import Decoder, ImageSource, read_source
from oodgate.memory import MemoryBudget
from oodgate.options import MAX_MEGAPIXELS, MEMORY_BUDGET_MIB, MIB, Device, PrecisionChoice
from oodgate.results import Failure, Result
from oodgate.runtime import Pipeline, Probes, Reading, select_graph


class Detector:
    """Says of each image whether it is out of distribution. Safe to share between threads."""

    def __init__(self, bundle: Bundle, pipeline: Pipeline, tpr: float | None = None) -> None:
        self.bundle = bundle
        self.pipeline = pipeline
        self.precision = pipeline.graph.precision
        self.device = pipeline.graph.device
        self.calibration = bundle.calibration(self.precision)
        self.tpr = bundle.manifest.tpr if tpr is None else tpr
        self.threshold = self.calibration.threshold(self.tpr)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        *,
        device: Device = "auto",
        precision: PrecisionChoice = "auto",
        tpr: float | None = None,
        threads: int | None = None,
        max_batch: int | None = None,
        max_megapixels: float = MAX_MEGAPIXELS,
        memory_budget_mib: int = MEMORY_BUDGET_MIB,
        budget: MemoryBudget | None = None,
    ) -> Self:
        """Open and check a bundle, and pick the fastest graph that is right on this machine.

        Detectors that are given one `budget` share it, in place of a budget each.
        """
        bundle = Bundle.open(path)
        probes = Probes.from_arrays(bundle.arrays[PROBES_FILE])
        graph = select_graph(bundle.graphs, probes, device, precision, max_batch)
        budget = budget or MemoryBudget(memory_budget_mib * MIB)
        decoder = Decoder(bundle.manifest.image, max_megapixels, budget)
        return cls(bundle, Pipeline(graph, decoder, threads), tpr)

    def score(
        self, images: Iterable[ImageSource] | ImageSource, *, tpr: float | None = None
    ) -> list[Result]:
        """One result for each path, file content, PIL image or RGB array, in their order."""
        samples = (_sample(position, image) for position, image in enumerate(_each(images)))
        return [result for _, result in self.stream(samples, tpr=tpr)]

    def stream(
        self, samples: Iterable[Sample], *, tpr: float | None = None
    ) -> Iterator[tuple[Sample, Result]]:
        """Score samples as they come, in constant memory."""
        threshold = self.threshold if tpr is None else self.calibration.threshold(tpr)
        for sample, reading in self.pipeline.map(samples):
            yield sample, self.judge(sample.name, reading, threshold)

    def judge(self, name: str, reading: Reading | ImageError, threshold: float) -> Result:
        if isinstance(reading, ImageError):
            return Result(name=name, error=Failure(code=reading.code, message=str(reading)))
        score = float(reading.outputs["score"])
        classes = self.bundle.manifest.classes
        return Result(
            name=name,
            score=score,
            p_value=self.calibration.p_value(score),
            is_ood=score > threshold,
            label=classes[int(reading.outputs["class"])] if classes else None,
            frames=reading.frames if reading.frames > 1 else None,
        )


def _each(images: Iterable[ImageSource] | ImageSource) -> Iterable[ImageSource]:
    """A lone image is a list of one, not a sequence of characters, bytes or rows."""
    if isinstance(images, np.ndarray):
        return images if images.ndim == 4 or images.dtype.kind in "OU" else [images]
    if isinstance(
        images, str | os.PathLike | bytes | bytearray | memoryview | BufferedIOBase | Image.Image
    ):
        return [images]
    return images


def _sample(position: int, image: ImageSource) -> Sample:
    if isinstance(image, str | os.PathLike):
        return Sample(path_text(image), image)
    return Sample(unnamed(position), _snapshot(image))


def _snapshot(image: ImageSource) -> ImageSource:
    """Take the content now: a generator may refill its buffer or close its file once it yields."""
    try:
        content = read_source(image)
    except ImageError:
        return image  # fails again in the pipeline, as this image's own result
    return content if isinstance(content, bytes) else content.copy()
