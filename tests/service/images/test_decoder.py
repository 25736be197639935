import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from oodgate.errors import ImageError
from oodgate.images import Decoder, ImageSpec
from tests.support import encoded, picture, stripes

DECODER = Decoder(ImageSpec(input_size=32))
LOSSLESS = {"PNG": {}, "BMP": {}, "TIFF": {"compression": "tiff_lzw"}, "WEBP": {"lossless": True}}
FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "GIF", "HEIF"]
SIDES = st.integers(1, 300)


def pixels(source, decoder=DECODER):
    return decoder.decode(source).pixels.astype(int)


@given(SIDES, SIDES, st.sampled_from(list(LOSSLESS)))
def test_lossless_copies_give_the_same_pixels(width, height, kind):
    image = picture(width, size=(width, height))
    copy = pixels(encoded(image, kind, **LOSSLESS[kind]))
    assert copy.shape == (32, 32, 3)
    assert (copy == pixels(np.asarray(image))).all()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(kind, orientation):
    stored = picture(size=(200, 120))
    (exif := stored.getexif())[0x0112] = orientation
    upright = ImageOps.exif_transpose(stored)
    data = encoded(stored, kind, exif=exif.tobytes(), quality=95) if kind != "TIFF" else None
    data = data or encoded(stored, kind, exif=exif)
    loaded = Image.open(io.BytesIO(data))
    loaded.load()
    for source in (data, loaded, ImageOps.exif_transpose(loaded)):
        assert np.abs(pixels(source) - pixels(upright)).mean() < 2
    with DECODER.load(data) as image:
        assert image.upright_size == upright.size


def test_broken_exif_does_not_fail_a_good_picture():
    for kind in ("JPEG", "PNG", "WEBP"):
        odd = encoded(picture(), kind, exif=b"Exif\0\0not a TIFF header")
        assert (pixels(odd) == pixels(encoded(picture(), kind))).all()


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_hidden_pixels_are_white(mode):
    image = Image.new(mode, (40, 40), 0)
    assert (pixels(encoded(image, transparency=0) if mode == "P" else encoded(image)) == 255).all()


def test_half_transparency_is_blended():
    assert (pixels(Image.new("RGBA", (9, 9), (0, 255, 0, 128))) == (127, 255, 127)).all()


def test_cmyk_and_grey_give_their_colours():
    colour = pixels(encoded(picture().convert("CMYK"), "JPEG", quality=98))
    assert np.abs(colour - pixels(picture())).mean() < 2
    grey = picture().convert("L")
    assert (pixels(encoded(grey)) == pixels(encoded(grey.convert("RGB")))).all()


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "TIFF", "MPO", "AVIF"])
def test_the_first_of_several_frames_is_scored(kind):
    rest = [picture(1, "blue"), picture(2, "green")]
    decoded = DECODER.decode(encoded(picture(), kind, save_all=True, append_images=rest))
    assert decoded.frames == 3
    assert np.abs(decoded.pixels - pixels(picture())).mean() < 5


def test_the_edge_of_a_wide_image_is_kept():
    image = Image.new("RGB", (640, 64))
    image.paste("white", (600, 0, 640, 64))
    assert pixels(image)[:, -1].min() > 240


def test_sharper_images_are_reduced_to_the_training_size():
    blunt = Decoder(ImageSpec(input_size=64, detail=(8, 8)))
    assert pixels(stripes(), Decoder(ImageSpec(input_size=64))).std() > 100
    assert pixels(stripes(), blunt).std() < 10


def test_the_pixel_limit_applies_after_reduced_decoding():
    small = Decoder(ImageSpec(input_size=32), max_megapixels=0.1)
    image = picture(size=(1001, 803))
    assert np.abs(pixels(encoded(image, "JPEG"), small) - pixels(image)).mean() < 2
    for source in (encoded(image), encoded(image, "JPEG", progressive=True), np.asarray(image)):
        with pytest.raises(ImageError, match="1,001 x 803") as caught:
            small.decode(source)
        assert caught.value.code == "image_too_large"
    assert small.budget.used == 0


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("share", [0.1, 0.6, 0.9])
def test_a_truncated_file_names_its_format_and_the_cause(kind, share):
    noise = np.random.default_rng(0).integers(0, 256, (200, 200, 3), dtype="uint8")
    data = encoded(Image.fromarray(noise), kind)
    with pytest.raises(ImageError, match=f"The {kind} is truncated"):
        DECODER.decode(data[: int(share * len(data))])


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("side", [40, 900])
def test_a_jpeg_closed_early_is_truncated_and_a_grey_border_is_not(mode, side):
    image = picture(size=(side, side))
    data = encoded(image.convert(mode), "JPEG")
    with pytest.raises(ImageError, match="truncated"):
        DECODER.decode(data[: (data.index(b"\xff\xda") + len(data)) // 2] + b"\xff\xd9")
    image.paste((128, 128, 128), (0, side // 2, side, side))
    for progressive in (False, True):
        assert (
            pixels(encoded(image.convert(mode), "JPEG", progressive=progressive))[-1, -1, 0] == 128
        )


def test_empty_files_and_other_formats_are_refused():
    with pytest.raises(ImageError, match="empty"):
        DECODER.decode(b"")
    for data in (b"<html>", *(encoded(picture(), kind) for kind in ("PPM", "EPS", "ICO", "PDF"))):
        with pytest.raises(ImageError, match="not an image in a supported format"):
            DECODER.decode(data)


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.sampled_from(FORMATS[:-1]), st.integers(0, 2**32 - 1))
def test_a_damaged_file_gives_pixels_or_an_image_error(kind, seed):
    random = np.random.default_rng(seed)
    data = np.frombuffer(encoded(picture(size=(24, 24)), kind), "uint8").copy()
    data[random.integers(0, min(len(data), 200), 2)] = random.integers(0, 256, 2)
    try:
        shape = pixels(data.tobytes(), Decoder(DECODER.spec, max_megapixels=1)).shape
    except ImageError:
        return
    assert shape == (32, 32, 3)
