"""Defaults and choices that the Python API and the command line share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["int8", "float16", "float32"]
PrecisionChoice = Literal["auto", "int8", "float16", "float32"]
LogLevel = Literal["info", "warning", "error"]

MIB = 2**20
DEFAULT_TPR = 0.95
MAX_MEGAPIXELS = 100.0
MEMORY_BUDGET_MIB = 512
RELOAD_SECONDS = 2.0


@dataclass(frozen=True)
class Limits:
    """What the HTTP service accepts."""

    max_body_mib: float = 64
    max_images: int = 256
    max_queue: int = 512
    upload_timeout: float = 30
    idle_timeout: int = 75
    """Longer than the 60 seconds for which load balancers keep a connection."""
    drain_seconds: int = 0


@dataclass(frozen=True)
class Monitoring:
    """What the HTTP service records."""

    max_sources: int = 50
    burst_size: int = 10
    decision_log: Path | None = None
