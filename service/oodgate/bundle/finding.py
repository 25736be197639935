"""Find the bundles in a folder, and tell when one changes."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from oodgate.bundle.manifest import MANIFEST_FILE
from oodgate.bundle.reading import folder_name, read_manifest
from oodgate.errors import OodgateError


@dataclass(frozen=True)
class Snapshot:
    """Equal to an earlier one if no file in the folder has changed since."""

    path: Path
    files: frozenset[tuple[str, int, int, int]]

    @classmethod
    def of(cls, path: Path) -> Self:
        files = set()
        with suppress(OSError):
            for entry in list(os.scandir(path)):
                with suppress(OSError):
                    stat = entry.stat()
                    files.add((entry.name, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        return cls(path, frozenset(files))


def bundles_in(folder: Path) -> dict[str, Path]:
    """The sub-folders that are bundles, by name. Hidden ones are drafts."""
    with suppress(OSError):
        if not _has_manifest(folder):
            visible = (path for path in sorted(folder.iterdir()) if not path.name.startswith("."))
            return {folder_name(path): path for path in visible if _has_manifest(path)}
    return {}


def bundle_with_id(root: Path, wanted: str) -> Path:
    """`root` itself, or one of the bundles in it."""
    found = []
    for path in bundles_in(root).values() or [root]:
        try:
            own = read_manifest(path).id
        except OodgateError as error:
            found.append(str(error))
            continue
        if own == wanted:
            return path
        found.append(f"{path} has the id {own}.")
    raise OodgateError(f"No bundle has the id {wanted}. {' '.join(found)}")


def _has_manifest(folder: Path) -> bool:
    # Unlike `Path.exists`, this is False for a folder that is closed to us, such as lost+found.
    return os.access(folder / MANIFEST_FILE, os.F_OK)
