"""The one way from a file, bytes, PIL image or array to the pixels that a graph takes."""

from oodgate.images.decoder import Decoded, Decoder
from oodgate.images.opening import ImageSource, candidate_formats, read_source
from oodgate.images.spec import ImageSpec, Pixels, ValueKind

__all__ = [
    "Decoded",
    "Decoder",
    "ImageSource",
    "ImageSpec",
    "Pixels",
    "ValueKind",
    "candidate_formats",
    "read_source",
]
