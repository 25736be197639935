"""Real photos for the demo, cut from those that scikit-image ships."""

from pathlib import Path

from PIL import Image
from skimage import data

_TILE = 64
_KNOWN = ("brick", "grass", "gravel")
_UNKNOWN = ("astronaut", "coins", "text")
_TRIED_A_CLASS = 2


def write_demo_images(folder: Path) -> None:
    """Fill train/<class>/, known/ and unknown/. Tiles don't overlap, and all are grey."""
    for name in _KNOWN:
        tiles = _tiles(name)
        for number, tile in enumerate(tiles):
            tried = number - len(tiles) // 2 - 3 in range(_TRIED_A_CLASS)
            _save(tile, folder / ("known" if tried else f"train/{name}") / f"{name}-{number}.png")
    for name in _UNKNOWN:
        _save(_tiles(name)[11], folder / "unknown" / f"{name}.png")


def _tiles(name: str) -> list[Image.Image]:
    photo = Image.fromarray(getattr(data, name)()).convert("L")
    return [
        photo.crop((left, top, left + _TILE, top + _TILE))
        for top in range(0, photo.height - _TILE + 1, _TILE)
        for left in range(0, photo.width - _TILE + 1, _TILE)
    ]


def _save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)
