"""Find JPEGs that were cut short and then closed, as by a camera that drops packets."""

import io

from PIL import Image

from oodgate.errors import ImageError

_END = b"\xff\xd9"
_FILLER = bytes(range(1, 255)) * 8


def require_complete(image: Image.Image, data: bytes, draft: tuple[int, int]) -> None:
    """libjpeg paints what is missing mid-grey, and Pillow drops its warning.

    A grey corner may be the picture's own. But only a decoder that ran out of data reads filler
    put before the end marker.
    """
    corner = image.crop((image.width - 1, image.height - 1, image.width, image.height))
    if not set(corner.tobytes()) <= {127, 128}:
        return
    body, end, rest = data.rpartition(_END)
    with Image.open(io.BytesIO(body + _FILLER + end + rest), formats=["JPEG"]) as padded:
        padded.draft(None, draft)
        if padded.tobytes() != image.tobytes():
            raise ImageError("The JPEG is truncated.")
