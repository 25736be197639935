"""A quick first pass over DATA: which images can be used, and what they are like."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Self, get_args

import numpy as np
from joblib import cpu_count

from oodgate.console import say, track
from oodgate.datasets import Dataset, Sample
from oodgate.errors import ImageError
from oodgate.images import Decoder, ImageFacts, ImageSpec, ValueKind, read_source
from oodgate.ordering import in_order

# This many are decoded in full, so that a set with too few good images is refused at once.
# A later file whose header is fine and whose pixels are not is skipped when it is embedded.
_VERIFIED = 1000


@dataclass(frozen=True, slots=True)
class Entry:
    position: int
    digest: int
    """The first 63 bits of the file's SHA-256."""
    label: str | None
    facts: ImageFacts


@dataclass(frozen=True)
class ImageSet:
    """Some of a dataset's images, each content once."""

    data: Dataset
    entries: Sequence[Entry]

    def __len__(self) -> int:
        return len(self.entries)

    def __iter__(self) -> Iterator[Sample]:
        """The samples, in the dataset's order."""
        wanted = {entry.position for entry in self.entries}
        return (sample for position, sample in enumerate(self.data) if position in wanted)

    def in_reading_order(self) -> list[Entry]:
        return sorted(self.entries, key=lambda entry: entry.position)

    def take(self, indices: Collection[int]) -> Self:
        return replace(self, entries=[self.entries[index] for index in indices])

    def without(self, fitted: Collection[int]) -> Self:
        """Leave out images that were fitted on: their low scores would set too low a threshold."""
        kept = [entry for entry in self.entries if entry.digest not in fitted]
        if dropped := len(self) - len(kept):
            say(f"Left out {dropped:,} calibration image(s) that the detector is fitted on.")
        return replace(self, entries=kept)


def survey(data: Dataset) -> ImageSet:
    """List the unreadable files and drop repeats. The result is ordered by content alone."""
    decoder = Decoder(ImageSpec(input_size=1))  # JPEGs decode at their smallest scale

    def look(numbered: tuple[int, Sample]) -> Entry | str:
        position, sample = numbered
        try:
            content = read_source(sample.image)
            assert isinstance(content, bytes), "a dataset yields files"
            facts = decoder.survey(content, verify=position < _VERIFIED)
        except ImageError as error:
            return f"Skipped {sample.name}: {error}"
        digest = int.from_bytes(hashlib.sha256(content).digest()[:8]) >> 1
        return Entry(position, digest, sample.label, facts)

    entries: dict[int, Entry] = {}
    readable, cores = 0, cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        looks = in_order(lambda item: pool.submit(look, item), enumerate(data), 4 * cores)
        for _, found in track(looks, "Reading images", len(data)):
            if isinstance(found, str):
                say(found)
            else:
                readable += 1
                entries.setdefault(found.digest, found)
    if repeats := readable - len(entries):
        say(f"{repeats:,} file(s) repeat another byte for byte, and count once.")
    return ImageSet(data, [entries[digest] for digest in sorted(entries)])


def image_spec(images: ImageSet, input_size: int) -> ImageSpec:
    facts = [entry.facts for entry in images.entries]
    median = np.quantile([fact.size for fact in facts], 0.5, axis=0, method="higher")
    width, height = (min(int(side), input_size) for side in median)
    ranges: dict[ValueKind, tuple[float, float]] = {}
    for kind in get_args(ValueKind):
        seen = [value for fact in facts if fact.kind == kind for value in fact.extremes or ()]
        if len(set(seen)) > 1:
            ranges[kind] = (min(seen), max(seen))
    detail = (width, height) if min(width, height) < input_size else None
    return ImageSpec(input_size=input_size, detail=detail, value_ranges=ranges)
