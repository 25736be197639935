"""Faster variants of a float32 backbone graph."""

import tempfile
from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from oodgate_training.export.tracing import quiet


def to_int8(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """Quantise the matrix products, or return None for a network that has none.

    Weights get a scale for each output channel, and activations one at each call. Convolutions
    stay in float32, since their dynamically quantised form is slower.
    """
    weights = {tensor.name for tensor in model.graph.initializer}
    if not any(node.op_type == "MatMul" and node.input[1] in weights for node in model.graph.node):
        return None
    with tempfile.TemporaryDirectory() as folder, quiet():
        path = Path(folder, "int8.onnx")
        quantize_dynamic(
            _copy(model), path, ["MatMul"], per_channel=True, weight_type=QuantType.QInt8
        )
        return onnx.load(path)


def to_float16(model: onnx.ModelProto) -> onnx.ModelProto:
    """Run in float16, with the input and the output left as they are."""
    with quiet():
        converted: onnx.ModelProto = convert_float_to_float16(_copy(model), keep_io_types=True)
    OnnxModel(converted).topological_sort()  # the converter appends its casts at the end
    return converted


def _copy(model: onnx.ModelProto) -> onnx.ModelProto:
    """Both converters change their argument."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy
