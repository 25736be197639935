"""Resolve DATA arguments to samples."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from oodgate.datasets.folders import is_image, walk
from oodgate.datasets.sample import Sample, path_text
from oodgate.errors import OodgateError

if TYPE_CHECKING:
    from oodgate.datasets.parquet import ParquetImages


class Dataset:
    """Images from folders and files. It can be read many times, and holds no image bytes."""

    def __init__(self, *paths: str | os.PathLike[str]) -> None:
        self.paths = [Path(path) for path in paths]
        self._parts = [part for path in self.paths for part in _parts(path)]

    def __len__(self) -> int:
        return sum(map(len, self._parts))

    def __iter__(self) -> Iterator[Sample]:
        return chain.from_iterable(self._parts)


def _parts(path: Path) -> "list[list[Sample] | ParquetImages]":
    if not path.exists():
        raise OodgateError(f"{path} does not exist.")
    if not path.is_dir() and not _is_parquet(path):
        return [[Sample(path_text(path), path)]]
    files = list(walk(path)) if path.is_dir() else [path]
    loose = [_labelled(file, path) for file in files if is_image(file)]
    parts: list[list[Sample] | ParquetImages] = [loose, *_tables(filter(_is_parquet, files))]
    if any(parts):
        return parts
    if not path.is_dir():
        raise OodgateError(f"{path} holds no images: it needs rows with an `image` column.")
    others = f", only {len(files):,} other file(s), such as {files[0].name}" if files else ""
    raise OodgateError(f"{path} holds no images{others}.")


def _labelled(file: Path, root: Path) -> Sample:
    folders = file.relative_to(root).parts[:-1]
    return Sample(path_text(file), file, path_text(folders[0]) if folders else None)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _tables(files: Iterable[Path]) -> "Iterator[ParquetImages]":
    for file in files:
        from oodgate.datasets.parquet import ParquetImages  # Arrow is slow to import

        if (table := ParquetImages(file)).image_column:
            yield table
