import gc
import shutil
import weakref

import pytest

from oodgate import Detector, OodgateError
from oodgate.api.catalog import Catalog
from oodgate.api.refusals import Refusal
from oodgate.bundle import Bundle


@pytest.fixture
def folder(bundle, tmp_path):
    shutil.copytree(bundle, tmp_path / "a")
    shutil.copytree(bundle, tmp_path / ".a.new-draft")
    (tmp_path / "photos").mkdir()
    return tmp_path


@pytest.fixture
def ids(bundle, other_bundle):
    return [Bundle.open(path).manifest.id for path in (bundle, other_bundle)]


def settled(catalog):
    catalog.refresh()
    catalog.refresh()
    return {name: model.id for name, model in catalog.models.items()}


def refused(catalog, name):
    with pytest.raises(Refusal) as caught:
        catalog.choose(name)
    return caught.value.code


def test_bundles_come_are_replaced_and_go(folder, other_bundle, ids):
    catalog = Catalog(folder, Detector.load)
    first = weakref.ref(catalog.choose(None).detector)
    shutil.copytree(other_bundle, folder / "b")
    catalog.refresh()
    assert refused(catalog, "b") == "unknown_model"  # it may still be being written
    assert settled(catalog) == {"a": ids[0], "b": ids[1]}
    assert catalog.choose("a").detector is first()
    assert refused(catalog, None) == "model_needed"

    shutil.copytree(other_bundle, folder / "a", dirs_exist_ok=True)
    assert settled(catalog) == {"a": ids[1], "b": ids[1]}
    gc.collect()
    assert first() is None
    shutil.rmtree(folder / "a")
    assert (settled(catalog), catalog.failures) == ({"b": ids[1]}, {})


@pytest.mark.parametrize("root", [".", "a"])
@pytest.mark.parametrize(
    "harm",
    [
        lambda path: (path / "model.onnx").write_bytes(b"half"),
        lambda path: (path / "bundle.json").unlink(),
        shutil.rmtree,
    ],
)
def test_a_bad_or_vanished_bundle_leaves_the_old_one_serving(folder, other_bundle, ids, root, harm):
    catalog = Catalog(folder / root, Detector.load)
    harm(folder / "a")
    assert (settled(catalog), list(catalog.failures)) == ({"a": ids[0]}, ["a"])
    shutil.copytree(other_bundle, folder / "a", dirs_exist_ok=True)
    assert (settled(catalog), catalog.failures) == ({"a": ids[1]}, {})


def test_a_bundle_that_changes_while_it_loads_is_not_served(folder, other_bundle):
    def load(path):
        detector = Detector.load(path)
        shutil.copytree(other_bundle, path, dirs_exist_ok=True)
        return detector

    with pytest.raises(OodgateError, match="changed while it was loading"):
        Catalog(folder, load)


def test_a_damaged_bundle_stops_no_other_and_lends_it_no_traffic(folder, other_bundle):
    (shutil.copytree(other_bundle, folder / "b") / "model.onnx").unlink()
    catalog = Catalog(folder, Detector.load)
    assert (refused(catalog, "b"), refused(catalog, None)) == ("model_unavailable", "model_needed")
    assert Catalog(folder, Detector.load, default="a").choose(None).name == "a"
    with pytest.raises(OodgateError, match="must be one of: a, b"):
        Catalog(folder, Detector.load, default="c")


def test_a_link_can_be_pointed_at_another_bundle(bundle, other_bundle, ids, tmp_path):
    (link := tmp_path / "current").symlink_to(bundle)
    catalog = Catalog(link, Detector.load)
    link.unlink()
    link.symlink_to(other_bundle)
    assert settled(catalog) == {"current": ids[1]}


def test_a_pinned_id_picks_its_bundle_and_accepts_no_other(folder, other_bundle, ids):
    shutil.copytree(other_bundle, folder / "b")
    for wanted in ids:
        assert settled(Catalog(folder, Detector.load, "m", pinned_id=wanted)) == {"m": wanted}
    with pytest.raises(OodgateError, match=f"No bundle has the id {ids[1]}.*has the id {ids[0]}"):
        Catalog(folder / "a", Detector.load, pinned_id=ids[1])
