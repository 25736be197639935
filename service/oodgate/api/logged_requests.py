"""Find the image files in a request that was meant for another model."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from oodgate.api.json_bodies import from_base64, is_json
from oodgate.api.refusals import Refusal
from oodgate.api.uploads import Content, Upload, numbered, require_count
from oodgate.api.v2 import inputs
from oodgate.images import candidate_formats
from oodgate.options import Limits

_LONGEST_JSON_BEFORE_TENSORS = 2**16
_FILES = {("UINT8", 1), ("UINT8", 2)}
"""The datatypes and numbers of axes, beside BYTES, of tensors that may hold files."""


def logged_images(body: bytes, limits: Limits) -> list[Upload]:
    """A file is known by its signature, so prompts and keys beside the images are passed over."""
    files = filter(_is_image, _contents(body, limits) if is_json(body) else [body])
    images = list(islice(files, limits.max_images + 1))
    require_count(len(images), limits)
    if not images:
        raise Refusal(400, "no_images", "The logged request holds no encoded image.")
    return numbered(images)


def _contents(body: bytes, limits: Limits) -> Iterator[Content]:
    fields, raw = inputs.split_body(body, _json_length(body))
    match fields:
        case {"inputs": [{"datatype": str(), "shape": list()}, *_] as tensors}:
            # The rest of the request is the model's own affair, and so is a shape such as [-1].
            request = inputs.as_request({"inputs": list(map(_without_open_axes, tensors))})
            for tensor, own in inputs.with_raw_data(request, raw):
                if tensor.datatype == "BYTES" and own is None:
                    yield from map(from_base64, _strings(tensor.data))
                elif tensor.datatype == "BYTES" or (tensor.datatype, len(tensor.shape)) in _FILES:
                    yield from inputs.images_in(tensor, own, limits)
        case _:
            yield from map(from_base64, _strings(fields))


def _without_open_axes(tensor: Any) -> Any:
    match tensor:
        case {"shape": [-1], "data": list(values)}:
            return tensor | {"shape": [len(values)]}
        case {"shape": list(shape)}:
            return tensor | {"shape": [1 if size == -1 else size for size in shape]}
    return tensor


def _json_length(body: bytes) -> int:
    """The logger does not pass on the header that says where binary tensors start."""
    head = body[:_LONGEST_JSON_BEFORE_TENSORS]
    if b'"binary_data_size"' in head:
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(head.decode("latin-1"))[1]
    return len(body)


def _strings(fields: Any) -> Iterator[str]:
    """Version 1 leaves an instance's shape to the model, so look everywhere, in order."""
    stack = [fields]
    while stack:
        match stack.pop():
            case str(text):
                yield text
            case list(values):
                stack.extend(reversed(values))
            case dict(members):
                stack.extend(reversed(members.values()))


def _is_image(content: Content) -> bool:
    return isinstance(content, bytes) and bool(candidate_formats(content))
