import pytest

from oodgate import OodgateError
from oodgate_training.settings import FitSettings


def test_flags_override_the_file_which_overrides_defaults(tmp_path):
    (path := tmp_path / "fit.toml").write_text("tpr = 0.9\r\nseed = 1\r\n", "utf-8-sig")
    settings = FitSettings.resolve(path, seed=0, tpr=None)
    assert (settings.tpr, settings.seed, settings.neighbours) == (0.9, 0, 5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("trp = 0.9", "trp: there is no such"), ("tpr = 95", "tpr.*got 95"), ("tpr: 1", "TOML")],
)
def test_a_bad_file_names_the_cause(tmp_path, text, cause):
    (path := tmp_path / "fit.toml").write_text(text)
    with pytest.raises(OodgateError, match=cause):
        FitSettings.resolve(path)
