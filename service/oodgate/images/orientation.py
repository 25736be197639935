"""EXIF orientation."""

from PIL import ExifTags, Image

TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def pending_turn(image: Image.Image) -> Image.Transpose | None:
    """The turn that sets `image` upright. Ask after loading: some codecs apply it themselves.

    `ImageOps.exif_transpose` also rewrites the metadata, which fails on photos whose pixels
    are fine.
    """
    try:
        return TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def turned_size(size: tuple[int, int], turn: Image.Transpose | None) -> tuple[int, int]:
    return size if turn in (None, TURNS[2], TURNS[3], TURNS[4]) else (size[1], size[0])
