"""Out-of-distribution detection for images."""

import os
from typing import TYPE_CHECKING

from oodgate.errors import OodgateError

# ONNX Runtime's wheels send telemetry unless this is set before their first import.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

if TYPE_CHECKING:
    from oodgate.detector import Detector
    from oodgate.results import Result

__all__ = ["Detector", "OodgateError", "Result"]


def __getattr__(name: str) -> object:
    """Import the detector on first use, so that `oodgate --help` starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'oodgate' has no attribute {name!r}")
    from oodgate import detector

    return getattr(detector, name)
