"""Defaults and choices that the Python API and the command line share."""

from dataclasses import dataclass
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["int8", "float16", "float32"]
PrecisionChoice = Literal["auto", "int8", "float16", "float32"]

MIB = 2**20
DEFAULT_TPR = 0.95
MAX_MEGAPIXELS = 100.0
MEMORY_BUDGET_MIB = 512


@dataclass(frozen=True)
class Limits:
    """What the HTTP service accepts."""

    max_body_mib: float = 64
    max_images: int = 256
    max_queue: int = 512
    upload_timeout: float = 30
