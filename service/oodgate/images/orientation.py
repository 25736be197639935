"""EXIF orientation."""

from PIL import ExifTags, Image

_TURNS = {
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
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:
        return None


def upright_size(image: Image.Image) -> tuple[int, int]:
    """Width and height as displayed, from the header alone."""
    # Only these formats keep the tag in their header and still report the stored size.
    turn = pending_turn(image) if "exif" in image.info else None
    keeps_axes = (None, _TURNS[2], _TURNS[3], _TURNS[4])
    return image.size if turn in keeps_axes else (image.height, image.width)
