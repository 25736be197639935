import io

import numpy as np
import pytest
from PIL import Image

from oodgate import OodgateError
from oodgate.cli.handover import open_data


def idx(values):
    shape = b"".join(side.to_bytes(4) for side in values.shape)
    return bytes([0, 0, 8, values.ndim]) + shape + values.tobytes()


def test_a_torchvision_set_is_read_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    (raw := tmp_path / "datasets/MNIST/raw").mkdir(parents=True)
    digits = np.random.default_rng(0).integers(0, 256, (2, 28, 28), dtype="uint8")
    for split in ("train", "t10k"):  # as a download leaves them
        (raw / f"{split}-images-idx3-ubyte").write_bytes(idx(digits))
        (raw / f"{split}-labels-idx1-ubyte").write_bytes(idx(np.uint8([7, 2])))
    samples = list(open_data(["mnist:test"]))
    assert [sample.label for sample in samples] == ["7 - seven", "2 - two"]
    assert (np.stack([Image.open(io.BytesIO(each.image)) for each in samples]) == digits).all()


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(OodgateError, match=r"cifar10:train\|test"):
        open_data(["cifar10:dev"])
