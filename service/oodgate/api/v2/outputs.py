"""From results to an answer's tensors."""

import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from oodgate.api.refusals import malformed
from oodgate.api.v2.messages import InferRequest, Tensor, TensorParameters
from oodgate.results import Result

# A tensor has no gaps, so an image that failed reads as the most OOD that there can be.
_HIGHEST = float(np.finfo(np.float32).max)
_NUMPY_TYPES = {"FP32": "<f4", "FP64": "<f8", "BOOL": "?"}


@dataclass(frozen=True)
class Output:
    datatype: str
    value: Callable[[Result], Any]


OUTPUTS = {
    "score": Output("FP32", lambda result: _HIGHEST if result.error else result.score),
    "p_value": Output("FP64", lambda result: result.p_value or 0.0),
    "is_ood": Output("BOOL", lambda result: result.is_ood is not False),
    "label": Output("BYTES", lambda result: result.label or ""),
    "error": Output("BYTES", lambda result: result.error.message if result.error else ""),
}


def wanted_outputs(request: InferRequest) -> dict[str, bool]:
    """Their names, each with whether it is wanted in binary."""
    binary = bool(request.parameters and request.parameters.binary_data_output)
    wanted = {}
    for output in request.outputs or []:
        if output.name not in OUTPUTS:
            raise malformed(f"There is no such output. There are: {', '.join(OUTPUTS)}.")
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = binary if own is None else own
    return wanted or dict.fromkeys(OUTPUTS, binary)


def as_tensors(results: Sequence[Result], wanted: dict[str, bool]) -> tuple[list[Tensor], bytes]:
    """The tensors, and the raw data of the binary ones."""
    failed = [(result.name, result.error.message) for result in results if result.error]
    if failed and ("error" not in wanted or len(failed) == len(results)):
        raise malformed(": ".join(failed[0]))
    tensors, raw = [], b""
    for name, binary in wanted.items():
        output = OUTPUTS[name]
        values = [output.value(result) for result in results]
        tensor = Tensor(name=name, shape=[len(values)], datatype=output.datatype)
        if binary:
            raw += (own := _packed(values, output.datatype))
            tensor.parameters = TensorParameters(binary_data_size=len(own))
        else:
            tensor.data = values
        tensors.append(tensor)
    return tensors, raw


def _packed(values: list[Any], datatype: str) -> bytes:
    if datatype == "BYTES":
        return b"".join(struct.pack("<I", len(text)) + text for text in map(str.encode, values))
    return np.array(values, _NUMPY_TYPES[datatype]).tobytes()
