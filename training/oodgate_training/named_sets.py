"""torchvision's data sets by name, such as cifar10:train, as cached Parquet files."""

import io
from collections.abc import Callable, Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from torchvision import datasets

from oodgate.console import track
from oodgate.errors import OodgateError, one_line
from oodgate.outputs import replacing

_Opener = Callable[[Path, str], Any]


def _by_flag(kind: Any) -> _Opener:
    return lambda root, split: kind(root, train=split == "train", download=True)


def _by_name(kind: Any) -> _Opener:
    return lambda root, split: kind(root, split=split, download=True)


_SETS: dict[str, tuple[_Opener, tuple[str, ...]]] = {
    "cifar10": (_by_flag(datasets.CIFAR10), ("train", "test")),
    "cifar100": (_by_flag(datasets.CIFAR100), ("train", "test")),
    "mnist": (_by_flag(datasets.MNIST), ("train", "test")),
    "fashionmnist": (_by_flag(datasets.FashionMNIST), ("train", "test")),
    "svhn": (_by_name(datasets.SVHN), ("train", "test")),
    "stl10": (_by_name(datasets.STL10), ("train", "test")),
    "dtd": (_by_name(datasets.DTD), ("train", "val", "test")),
}
_SCHEMA = pa.schema(
    {"image": pa.struct({"bytes": pa.binary(), "path": pa.string()}), "label": pa.string()}
)
_ROWS_A_GROUP = 256


def named_set(argument: str) -> Path:
    """The set's Parquet file. The first use downloads the set into PyTorch's cache."""
    name, _, split = argument.lower().partition(":")
    if name not in _SETS or split not in _SETS[name][1]:
        known = ", ".join(f"{key}:{'|'.join(splits)}" for key, (_, splits) in _SETS.items())
        raise OodgateError(f"{argument} is neither a path nor one of {known}.")
    root = Path(torch.hub.get_dir()).parent / "datasets"
    path = root / f"{name}-{split}.parquet"
    if not path.exists():
        try:
            rows = _rows(_SETS[name][0](root, split), f"{name}:{split}")
        except (OSError, RuntimeError) as error:
            raise OodgateError(f"Cannot download {argument}: {one_line(error)}.") from error
        with replacing(path, b"image") as draft, pq.ParquetWriter(draft, _SCHEMA) as writer:
            for group in batched(rows, _ROWS_A_GROUP, strict=False):
                writer.write_table(pa.Table.from_pylist(group, _SCHEMA))
    return path


def _rows(data: Any, name: str) -> Iterator[dict[str, object]]:
    classes = getattr(data, "classes", None)
    for position in track(range(len(data)), f"Converting {name}", len(data)):
        image, target = data[position]
        image.save(buffer := io.BytesIO(), "PNG", compress_level=1)
        cell = {"bytes": buffer.getvalue(), "path": f"{name}#{position}"}
        yield {"image": cell, "label": classes[target] if classes else str(target)}
