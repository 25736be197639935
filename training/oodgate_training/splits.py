"""Decide which images are fitted on and which set the threshold."""

from collections import Counter
from collections.abc import Hashable, Sequence
from statistics import median

import numpy as np

from oodgate.calibration import images_needed, require_images
from oodgate.console import say
from oodgate.datasets import Dataset
from oodgate.errors import OodgateError
from oodgate_training.settings import FitSettings
from oodgate_training.survey import ImageSet, survey

MIN_FITTED = 10


def hold_out(
    labels: Sequence[Hashable | None], count: int, seed: int
) -> tuple[list[int], list[int]]:
    """The indices kept, and `count` held out at random. A class's last image goes last."""
    order = np.random.default_rng(seed).permutation(len(labels)).tolist()
    last = {labels[index]: index for index in order if labels[index] is not None}
    protected = set(last.values())
    order.sort(key=protected.__contains__)
    return sorted(order[count:]), sorted(order[:count])


def split(
    data: Dataset, calibration: Dataset | None, settings: FitSettings
) -> tuple[ImageSet, ImageSet]:
    """The images to fit on, and the held-out ones."""
    images = survey(data)
    sizes = Counter(entry.label for entry in images.entries if entry.label is not None)
    if settings.labels and len(sizes) > 1 and median(sizes.values()) <= 2:
        say(
            "Most labels have one or two images. Labels become class names in the bundle and in "
            "its answers; if they name people or visits, use --no-labels."
        )
    needed = 0 if calibration else images_needed(settings.tpr)
    if len(images) < MIN_FITTED + needed:
        threshold = f" and {needed:,} to set the threshold at a TPR of {settings.tpr}"
        raise OodgateError(
            f"Too few images: found {len(images):,} readable, distinct ones, and it takes at least "
            f"{MIN_FITTED + needed:,} ({MIN_FITTED} to fit on{threshold if needed else ''})."
        )
    if calibration:
        held_out = survey(calibration).without(images.hashes())
        require_images(len(held_out), settings.tpr)
        return images, held_out
    share = round(len(images) * settings.held_out_share)
    count = max(needed, min(share, settings.max_held_out, len(images) - MIN_FITTED))
    labels = [entry.label if settings.labels else None for entry in images.entries]
    kept, held = hold_out(labels, count, settings.seed)
    return images.take(kept), images.take(held)
