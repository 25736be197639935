"""Find the files of a folder that hold images."""

from collections.abc import Iterator
from pathlib import Path

from oodgate.images.opening import SIGNATURE_BYTES, candidate_formats

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".apng", ".webp", ".avif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".heic", ".heif", ".hif"}
)
# A camera's raw files and thumbnails, which start as TIFF or JPEG files do.
_SIDE_SUFFIXES = frozenset({".arw", ".cr2", ".dng", ".nef", ".pef", ".srw", ".thm"})
# What macOS, Synology and Windows leave beside a user's files.
_SIDE_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Every visible file below `folder`, sorted. Links are followed, but not in circles."""
    real = folder.resolve()
    if real in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name in _SIDE_FOLDERS:
            continue
        if path.is_dir():
            yield from walk(path, above | {real})
        elif path.is_file() or not path.exists():  # a dead link is reported, not passed over
            yield path


def is_image(path: Path) -> bool:
    """Named like an image, so that a broken one is reported; or else an image by its content."""
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        return True
    if suffix in _SIDE_SUFFIXES or not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return bool(candidate_formats(file.read(SIGNATURE_BYTES)))
    except PermissionError:
        return False
