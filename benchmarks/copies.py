"""How far apart the scores of one picture's copies lie."""

import io
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.harness import enlarged, scores_of
from oodgate import Detector

GROUPS = (
    ("hopper.*", "hopper_lzw.tif", "hopper_orientation_6.*"),
    ("flower.*", "flower_progressive.jpg"),
    ("16bit.*",),
    ("iss634.*",),
    ("pil_sample_*",),
    ("transparent.*",),
    ("bas?0g16.png",),
    ("bas?2c08.png",),
    ("bas?3p08.png",),
    ("bas?6a08.png",),
)
"""The files in formats/ that show the same picture."""


def widest_gap(detector: Detector, formats: Path) -> float:
    """Over all groups, in standard deviations of the held-out scores."""
    groups = ([path for name in names for path in formats.rglob(name)] for names in GROUPS)
    gaps = [np.ptp(scores_of(detector, group)) for group in groups]
    return float(max(gaps) / detector.calibration.scores.std())


def png_gaps(detector: Detector, photos: list[bytes]) -> np.ndarray:
    """Between large JPEGs, which decode at reduced size, and their PNG copies, which don't."""
    gaps = []
    for photo in photos:
        jpeg = enlarged(photo, (2016, 1512))
        Image.open(io.BytesIO(jpeg)).save(png := io.BytesIO(), "PNG", compress_level=0)
        gaps.append(np.ptp(scores_of(detector, [jpeg, png.getvalue()])))
    return np.array(gaps) / detector.calibration.scores.std()
