import json
from pathlib import Path

import pytest

from oodgate import Detector, OodgateError
from oodgate.bundle import Bundle, check_destination, write_bundle
from oodgate.bundle.manifest import GRAPH_FILES, REQUIRED_FILES

FILES = sorted({*REQUIRED_FILES, *GRAPH_FILES.values(), "bundle.json"})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rewrite(source, out):
    description = Bundle.open(source).manifest.model_copy(update={"tpr": 0.9})
    files = {name: data for name, data in contents(source).items() if name != "bundle.json"}
    write_bundle(out, description, files, force=True)


def test_a_bundle_holds_no_file_name_or_path(bundle, pictures, tiny_weights):
    assert sorted(contents(bundle)) == FILES
    everything = b"".join(contents(bundle).values())
    for private in ("patient-", pictures, tiny_weights.parent, Path.cwd(), "site-packages"):
        assert str(private).encode() not in everything


@pytest.mark.parametrize("name", FILES)
def test_a_truncated_or_missing_file_is_refused_by_name(bundle_copy, name):
    (bundle_copy / name).write_bytes((bundle_copy / name).read_bytes()[:-9])
    with pytest.raises(OodgateError, match=f"damaged: {name}"):
        Detector.load(bundle_copy)
    (bundle_copy / name).unlink()
    with pytest.raises(OodgateError, match=name):
        Detector.load(bundle_copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2, "image": None}, "newer than this oodgate"),
        ({"classes": ["red", "green", "blue"]}, "was changed"),
        ({"files": {"../other": ""}}, "not valid"),
        ({"format_version": "one"}, "not valid"),
    ],
)
def test_an_edited_manifest_is_refused(bundle_copy, change, cause):
    path = bundle_copy / "bundle.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(OodgateError, match=cause):
        Bundle.open(bundle_copy)


def test_other_line_endings_do_not_damage_the_manifest(bundle, bundle_copy):
    path = bundle_copy / "bundle.json"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert Bundle.open(bundle_copy).manifest == Bundle.open(bundle).manifest


def test_an_open_bundle_keeps_the_threshold_that_it_checked(bundle_copy, detector):
    opened = Bundle.open(bundle_copy)
    (bundle_copy / "calibration.safetensors").write_bytes(b"another bundle's")
    assert opened.calibration("int8").threshold(0.95) == detector.threshold


def test_force_replaces_a_bundle_and_nothing_else(bundle, bundle_copy, tmp_path):
    with pytest.raises(OodgateError, match="--force"):
        check_destination(bundle_copy, force=False)
    rewrite(bundle, bundle_copy)
    assert Bundle.open(bundle_copy).manifest.tpr == 0.9
    assert list(tmp_path.iterdir()) == [bundle_copy]

    (bundle_copy / "notes.txt").write_text("mine")
    with pytest.raises(OodgateError, match=r"notes\.txt"):
        rewrite(bundle, bundle_copy)
    (tmp_path / "bundle.json").write_text('{"files": []}')
    with pytest.raises(OodgateError, match="not a bundle"):
        rewrite(bundle, tmp_path)
    with pytest.raises(OodgateError, match="not a writable folder"):
        check_destination(tmp_path / "bundle.json" / "below", force=False)


@pytest.mark.parametrize("renames_done", [0, 1])
def test_an_interrupt_during_the_swap_keeps_the_old_bundle(
    bundle, bundle_copy, tmp_path, monkeypatch, renames_done
):
    rename, calls = Path.rename, iter(range(9))

    def interrupted(path, target):
        if next(calls) == renames_done:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        rewrite(bundle, bundle_copy)
    assert list(tmp_path.iterdir()) == [bundle_copy]
    assert contents(bundle_copy) == contents(bundle)
