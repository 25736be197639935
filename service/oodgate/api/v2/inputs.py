"""From a request's body to the images in its tensors."""

import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import ValidationError

from oodgate.api.json_bodies import from_base64, load_json
from oodgate.api.refusals import Refusal, malformed
from oodgate.api.uploads import Content, require_count
from oodgate.api.v2.messages import InferRequest, Tensor
from oodgate.options import Limits

_MAX_VALUES = 500_000


def split_body(body: bytes, json_length: int) -> tuple[Any, memoryview]:
    """The parsed JSON, and the raw tensors that follow it."""
    if json_length > len(body):
        raise malformed("The body is shorter than the length given for its JSON.")
    message = f"The JSON has more than {_MAX_VALUES:,} values. Send image files, or binary tensors."
    fields = load_json(body[:json_length], _MAX_VALUES, Refusal(413, "body_too_large", message))
    return fields, memoryview(body)[json_length:]


def as_request(fields: Any) -> InferRequest:
    try:
        return InferRequest.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "The body"
        raise malformed(f"{place}: {first['msg']}.") from None


def with_raw_data(
    request: InferRequest, raw: memoryview
) -> Iterator[tuple[Tensor, memoryview | None]]:
    """Each input, with its part of the raw data if it has one."""
    sizes = [own.binary_data_size if (own := t.parameters) else None for t in request.inputs]
    if sum(size or 0 for size in sizes) != len(raw):
        raise malformed(f"{len(raw):,} bytes follow the JSON, which is not its binary_data_size.")
    for tensor, size in zip(request.inputs, sizes, strict=True):
        yield tensor, None if size is None else raw[:size]
        raw = raw[size or 0 :]


def images_in(tensor: Tensor, raw: memoryview | None, limits: Limits) -> list[Content]:
    if not math.prod(tensor.shape):
        return []
    if tensor.datatype == "BYTES":
        require_count(count := math.prod(tensor.shape), limits)
        if raw is not None:
            return list(_strings(raw, count))
        return [from_base64(text) for text in _flat(tensor)]
    if tensor.datatype != "UINT8" or not 1 <= len(tensor.shape) <= 4:
        raise malformed(
            "The input must be image files (BYTES), or RGB pixels (UINT8, of shape "
            "[images, height, width, 3]). Normalised tensors cannot be scored."
        )
    # Up to two axes are the bytes of files, and more are pixels. An even number has a batch axis.
    shape = tensor.shape if len(tensor.shape) % 2 == 0 else [1, *tensor.shape]
    require_count(shape[0], limits)
    data = _octets(tensor) if raw is None else raw
    if len(data) != math.prod(shape):
        raise _wrong_size()
    rows = np.frombuffer(data, np.uint8).reshape(shape)
    return [row.tobytes() if row.ndim == 1 else row for row in rows]


def _strings(raw: memoryview, count: int) -> Iterator[bytes]:
    """Each is its length, in four little-endian bytes, and then its content."""
    for _ in range(count):
        if len(raw) < 4 or len(raw) < (end := 4 + struct.unpack_from("<I", raw)[0]):
            raise _wrong_size()
        yield bytes(raw[4:end])
        raw = raw[end:]
    if raw:
        raise _wrong_size()


def _flat(tensor: Tensor) -> list[Any]:
    values = tensor.data or []
    while values and all(isinstance(value, list) for value in values):
        values = [value for row in values for value in row]
    if len(values) != math.prod(tensor.shape):
        raise _wrong_size()
    return values


def _octets(tensor: Tensor) -> bytes:
    try:
        return bytes(_flat(tensor))
    except TypeError, ValueError:
        raise malformed("UINT8 data must be whole numbers from 0 to 255.") from None


def _wrong_size() -> Refusal:
    return malformed("The input's data does not match its shape.")
