import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from oodgate import OodgateError
from oodgate.datasets import Dataset
from oodgate_training.settings import FitSettings
from oodgate_training.splits import hold_out, split
from oodgate_training.survey import image_spec, survey
from tests.support import encoded, picture, write_pictures


def digests(images):
    return [entry.picture for entry in images.entries]


@given(st.lists(st.none() | st.integers(0, 9), min_size=1), st.data())
def test_holding_out_takes_a_class_only_when_it_must(labels, data):
    count = data.draw(st.integers(0, len(labels)))
    kept, held = hold_out(labels, count, seed=data.draw(st.integers(0, 99)))
    assert (sorted(kept + held), len(held)) == (list(range(len(labels))), count)
    classes = set(labels) - {None}
    assert len({labels[index] for index in kept} - {None}) == min(len(classes), len(kept))


def test_copies_and_order_do_not_change_the_split(pictures, tmp_path):
    for path in pictures.glob("red/*"):
        Image.open(path).save(tmp_path / f"{path.stem}.bmp")
    settings = FitSettings(labels=False)
    training, held_out = split(Dataset(pictures), None, settings)
    twice = split(Dataset(tmp_path, pictures), None, settings)
    assert [digests(part) for part in twice] == [digests(training), digests(held_out)]
    assert (len(training), len(held_out)) == (240, 60)
    assert set(digests(training)).isdisjoint(digests(held_out))


def test_given_calibration_data_loses_the_images_that_are_fitted_on(pictures, fresh_pictures):
    training, held_out = split(Dataset(pictures), Dataset(pictures, fresh_pictures), FitSettings())
    assert (len(training), len(held_out)) == (300, 120)
    with pytest.raises(OodgateError, match="at least 19 held-out images, and there are 0"):
        split(Dataset(pictures), Dataset(pictures), FitSettings())


def test_unreadable_files_are_listed_and_do_not_count(tmp_path, capsys):
    write_pictures(tmp_path, 28)
    (tmp_path / "cut.png").write_bytes(encoded(picture(99))[:-300])
    with pytest.raises(OodgateError, match=r"found 28 readable.*at least 29"):
        split(Dataset(tmp_path), None, FitSettings())
    assert "cut.png: The PNG is truncated." in capsys.readouterr().err


def test_the_image_spec_follows_the_data(tmp_path):
    for number, side in enumerate([20, 30, 30, 30, 500]):
        values = np.full((side, side + 10), 300 + number, "uint16")
        Image.fromarray(values).save(tmp_path / f"{number}.tif")
    images = survey(Dataset(tmp_path))
    assert image_spec(images, 64).detail == (40, 30)
    assert image_spec(images, 64).value_ranges == {"integer": (300, 304)}
    assert image_spec(images, 16).detail is None


def test_a_stray_deep_image_sets_no_range(pictures, tmp_path):
    Image.fromarray(np.eye(9, dtype="uint16")).save(tmp_path / "mask.png")
    assert image_spec(survey(Dataset(pictures, tmp_path)), 64).value_ranges == {}
