import io
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

from oodgate.errors import ImageError
from oodgate.images import Decoder, ImageSpec
from tests.support import encoded, run

RAMP = np.arange(256).reshape(16, 16)
COLOUR = np.stack([RAMP, RAMP.T, 255 - RAMP], axis=2)


def pixels(source, **ranges):
    return Decoder(ImageSpec(input_size=16, value_ranges=ranges)).decode(source).pixels


def tiff(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, **options)
    return buffer.getvalue()


def chunk(body):
    return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)


def with_late_exif(png, orientation):
    (exif := Image.Exif())[0x0112] = orientation
    return png[:-12] + chunk(b"eXIf" + exif.tobytes()[6:]) + png[-12:]


def png16(values):
    """Pillow writes no 16-bit colour."""
    kind = {2: 4, 3: 2, 4: 6}[values.shape[2]]
    header = b"IHDR" + 2 * (16).to_bytes(4) + bytes([16, kind, 0, 0, 0])
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    parts = (header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))


@pytest.mark.parametrize(
    "source",
    [
        encoded(Image.fromarray((RAMP * 257).astype("uint16"))),
        tiff((RAMP * 257).astype("uint16"), byteorder=">"),
        tiff((65535 - RAMP * 257).astype("uint16"), photometric="miniswhite"),
        tiff((RAMP * 257 - 32768).astype("int16")),
        tiff((RAMP * 0x01010101).astype("uint32")),
        tiff((RAMP / 255).astype("float32")),
        (RAMP * 257).astype("uint16"),
        RAMP / 255,
        tiff(RAMP / 255),
        tiff(np.rint(RAMP * 4095 / 255).astype("uint16"), bitspersample=12),
        tiff((RAMP - 128).astype("int8")),
        with_late_exif(encoded(Image.fromarray((RAMP.T * 257).astype("uint16"))), 5),
        tiff(np.dstack([RAMP / 255] * 3).astype("float32"), photometric="rgb"),
        tiff((RAMP.T * 257).astype("uint16"), extratags=[(274, "H", 1, 5, True)]),
        Image.fromarray((RAMP * 257).astype("uint16")),
    ],
    ids=lambda source: type(source).__name__,
)
def test_without_a_fitted_range_the_type_gives_the_scale(source):
    assert (pixels(source) == RAMP[..., None]).all()


def test_the_fitted_range_scales_and_saturates():
    found = pixels(tiff((RAMP * 8 + 600).astype("uint16")), integer=(1000, 1000 + 4 * 255))
    assert (found[..., 0] == (2 * RAMP - 100).clip(0, 255)).all()
    assert (pixels(tiff((RAMP - 100).astype("float32")), float=(-100, 155))[..., 0] == RAMP).all()


@pytest.mark.parametrize(
    "save",
    [
        png16,
        lambda values: png16(np.dstack([values, np.full_like(RAMP, 65535)])),
        tiff,
        lambda values: tiff(values, byteorder=">"),
        lambda values: tiff(values, compression="lzw", predictor=True),
        lambda values: tiff(values, tile=(16, 16)),
        lambda values: tiff(values.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    ],
    ids=["png", "png with alpha", "tiff", "big-endian", "compressed", "tiled", "planar"],
)
def test_colour_from_a_12_bit_camera_keeps_its_levels(save):
    data = save((COLOUR * 16).astype("uint16"))
    assert (pixels(data, integer=(0, 255 * 16)) == COLOUR).all()


def test_deep_transparency_is_white():
    alpha = np.where(RAMP < 128, 0, 65535)
    expected = np.where(RAMP < 128, 255, RAMP)
    assert (pixels(png16(np.dstack([RAMP * 257, alpha])))[..., 0] == expected).all()
    keyed = Image.fromarray(np.where(RAMP < 128, 7, RAMP * 257).astype("uint16"))
    assert (pixels(encoded(keyed, transparency=7))[..., 0] == expected).all()


def test_premultiplied_alpha_is_undone():
    values = np.dstack([COLOUR * 257 // 2, np.full_like(RAMP, 32768)]).astype("uint16")
    found = pixels(tiff(values, extrasamples=["assocalpha"]))
    assert np.abs(found - (COLOUR + 255) / 2).max() <= 1


def test_a_preview_is_not_taken_for_the_picture():
    with tifffile.TiffWriter(buffer := io.BytesIO()) as file:
        file.write(COLOUR[:4, :4].astype("uint8"), subfiletype=1, subifds=1)
        file.write(COLOUR.astype("uint8"))
    with pytest.raises(ImageError, match="preview"):
        pixels(buffer.getvalue())


def test_values_that_cannot_be_scaled_say_so():
    with pytest.raises(ImageError, match="floats from 0 to 255") as caught:
        pixels(tiff(RAMP.astype("float32")))
    assert caught.value.code == "unknown_range"
    with pytest.raises(ImageError, match="NaN"):
        pixels(np.where(RAMP == 9, np.nan, 0.5), float=(0, 1))
    with pytest.raises(ImageError, match="32-bit integers from 0 to 255"):
        pixels(Image.fromarray(RAMP.astype("int32")))
    with pytest.raises(ImageError, match="int64"):
        pixels(RAMP)


@pytest.mark.parametrize("save", [png16, tiff, lambda values: tiff(values, compression="lzw")])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_a_truncated_deep_file_is_refused(save, share):
    data = save(np.random.default_rng(0).integers(0, 2**16, (16, 16, 3), dtype="uint16"))
    with pytest.raises(ImageError, match="truncated"):
        pixels(data[: int(share * len(data))])


def test_a_truncated_tiff_is_refused_with_logging_off(caplog):
    caplog.set_level("CRITICAL", "tifffile")
    with pytest.raises(ImageError, match="truncated"):
        pixels(tiff(RAMP.astype("uint16"), compression="lzw")[:-50])


@pytest.mark.parametrize("layout", [{}, {"tile": (16, 16)}])
def test_a_tiff_with_a_short_segment_is_refused(layout, bundle, tmp_path):
    path = tmp_path / "short.tif"
    path.write_bytes(tiff(RAMP.astype("uint16"), compression="lzw", **layout))
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["TileByteCounts" if layout else "StripByteCounts"].overwrite(99)
    with pytest.raises(ImageError, match="missing"):
        pixels(path.read_bytes())
    assert "pixels are missing" in run("score", bundle, path).stdout


def test_a_stack_gives_its_count_and_many_bands_are_refused():
    stack = np.stack([RAMP * 257] * 5).astype("uint16")
    assert Decoder(ImageSpec(input_size=16)).decode(tiff(stack)).frames == 5
    with pytest.raises(ImageError, match="neither a grey nor an RGB"):
        pixels(tiff(stack, photometric="minisblack", planarconfig="separate"))
