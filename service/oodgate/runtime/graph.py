"""One ONNX Runtime session on one device."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from oodgate.errors import OodgateError, install_hint, needs_extra, one_line
from oodgate.images import Pixels
from oodgate.options import Precision

with needs_extra("cpu"):
    import onnxruntime as ort

Outputs = dict[str, NDArray[Any]]
"""A graph's outputs by name: `embedding` and, in a bundle, `score` and perhaps `class`."""

INPUT = "pixels"
GPU_BATCH = 32
_CUDA = "CUDAExecutionProvider"
_CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",
    "arena_extend_strategy": "kSameAsRequested",
    # TF32 would round the score's arithmetic to 10 bits.
    "use_tf32": "0",
}


class GraphError(OodgateError):
    """ONNX Runtime could not load or run a graph."""


class NoGpuError(OodgateError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"CUDA is not usable: {cause}.")


def has_cuda_build() -> bool:
    return _CUDA in ort.get_available_providers()


class Graph:
    """Takes (batch, size, size, 3) uint8 pixels. Any number of threads may call `run`."""

    def __init__(
        self,
        model: Path | bytes,
        precision: Precision,
        device: Literal["cpu", "cuda"] = "cpu",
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
        self._session = _cuda_session(model) if device == "cuda" else _cpu_session(model)
        self._names = [output.name for output in self._session.get_outputs()]

    def run(self, images: Sequence[Pixels] | Pixels) -> Outputs:
        """The outputs for any number of images, one row each."""
        step = self.max_batch
        calls = [self._call(images[at : at + step]) for at in range(0, len(images), step)]
        return {name: np.concatenate([call[name] for call in calls]) for name in self._names}

    def warm(self, image: Pixels) -> None:
        """Run each batch size once, so that no request pays for planning."""
        for size in self.batch_sizes:
            self._call([image] * size)

    def _call(self, images: Sequence[Pixels] | Pixels) -> Outputs:
        size = next(size for size in self.batch_sizes if size >= len(images))
        batch = np.stack([*images, *[images[0]] * (size - len(images))])
        try:
            values = self._session.run(None, {INPUT: batch})
        except Exception as error:
            raise GraphError(f"The {self.precision} graph failed: {one_line(error)}.") from error
        return {name: value[: len(images)] for name, value in zip(self._names, values, strict=True)}


def _options() -> ort.SessionOptions:
    """A call runs on its caller's thread alone: the cores are shared out between images."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    return options


def _cpu_session(model: Path | bytes) -> ort.InferenceSession:
    try:
        return ort.InferenceSession(
            model, _options(), ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:
        raise GraphError(f"ONNX Runtime cannot load the graph: {one_line(error)}.") from error


def _cuda_session(model: Path | bytes) -> ort.InferenceSession:
    if not has_cuda_build():
        raise NoGpuError(
            "this ONNX Runtime is the CPU build, with no GPU support "
            f"(pip uninstall onnxruntime, then {install_hint('gpu')})"
        )
    ort.preload_dlls()
    try:
        session = ort.InferenceSession(
            model, _options(), [(_CUDA, _CUDA_OPTIONS)], enable_fallback=False
        )
    except Exception as error:
        raise NoGpuError(one_line(error)) from error
    # Even with fallback off, a provider whose libraries don't load is dropped without an error.
    if session.get_providers()[0] != _CUDA:
        raise NoGpuError("ONNX Runtime found no GPU driver, or not its CUDA and cuDNN libraries")
    return session
