"""Open ONNX Runtime sessions on the device that was asked for, and on no other."""

import logging
import re
from pathlib import Path
from typing import Literal, get_args

from oodgate.errors import OodgateError, install_hint, needs_extra, one_line
from oodgate.options import Device

with needs_extra("cpu"):
    import onnxruntime as ort
    from onnxruntime.datasets import get_example

Hardware = Literal["cpu", "cuda"]

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}
_CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",
    "arena_extend_strategy": "kSameAsRequested",
    # TF32 would round the score's arithmetic to 10 bits.
    "use_tf32": "0",
}
_log = logging.getLogger(__name__)


class GraphError(OodgateError):
    """ONNX Runtime could not load or run a graph."""


def cause_of(error: Exception) -> str:
    """CUDA's own words come after several lines of C++ signatures."""
    words = re.search(r"CU[A-Z]+ failure [^;]+|Failed to allocate memory.*", str(error))
    return words[0].strip() if words else one_line(error)


def resolve_device(device: Device) -> Hardware:
    """`auto` is a GPU if one works, and `cuda` is an error if none does."""
    if device not in get_args(Device):
        raise OodgateError(f"The device must be auto, cpu or cuda; got {device!r}.")
    gpu_build = _PROVIDERS["cuda"] in ort.get_available_providers()
    if device == "cpu" or (device == "auto" and not gpu_build):
        return "cpu"
    if not gpu_build:
        raise OodgateError(
            "CUDA is not usable: this ONNX Runtime is the CPU build, with no GPU support. "
            f"Run: pip uninstall onnxruntime && {install_hint('gpu')}"
        )
    ort.preload_dlls()
    try:
        open_session(Path(get_example("sigmoid.onnx")), "cuda")
    except GraphError as error:
        if device == "cuda":
            raise OodgateError(f"CUDA is not usable. {error}") from error
        _log.warning("CUDA is not usable. %s Using the CPU.", error)
        return "cpu"
    return "cuda"


def open_session(model: Path | bytes, device: Hardware) -> ort.InferenceSession:
    """A call runs on its caller's thread alone: the cores are shared out between images."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    options.inter_op_num_threads = 1
    options.log_severity_level = 3
    # On x86 without VNNI the default int8 products overflow. Other CPUs ignore this.
    options.add_session_config_entry("session.x64quantprecision", "1")
    provider = (_PROVIDERS[device], _CUDA_OPTIONS if device == "cuda" else {})
    try:
        session = ort.InferenceSession(model, options, [provider], enable_fallback=False)
    except Exception as error:
        raise GraphError(f"ONNX Runtime cannot load the graph: {cause_of(error)}.") from error
    # Even with fallback off, a provider whose libraries don't load is dropped without an error.
    if session.get_providers()[0] != _PROVIDERS[device]:
        raise GraphError("ONNX Runtime found no GPU driver, or not its CUDA and cuDNN libraries.")
    return session
