import io
import shutil
import tarfile

import pytest

from oodgate.bundle import Bundle
from tests.support import refusal, succeed
from tests.web import sharing


@pytest.fixture(scope="module")
def site(bundle, other_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.make_archive(folder / "private", "zip", bundle)
    shutil.make_archive(folder / "nested", "gztar", bundle.parent, bundle.name)
    (folder / "half.tar.gz").write_bytes((folder / "nested.tar.gz").read_bytes()[:99_999])
    (folder / "login.html").write_text("<html>Sign in</html>")
    with tarfile.open(folder / "two.tar", "w") as archive:
        archive.add(bundle, "a")
        archive.add(other_bundle, "b")
    with tarfile.open(folder / "extras.tar", "w") as archive:
        archive.add(bundle, ".")
        for name in ("../outside", "._bundle.json"):
            archive.addfile(tarfile.TarInfo(name), io.BytesIO())
    with sharing(folder) as url:
        yield url


@pytest.mark.parametrize("name", ["private.zip", "nested.tar.gz", "extras.tar"])
def test_the_bundle_arrives_whole_and_alone(site, bundle, tmp_path, name):
    wanted = Bundle.open(bundle).manifest
    flags = ("--out", tmp_path / "m", "--bundle-id", wanted.id, "--token", "secret\n")
    succeed("download", f"{site}/{name}", *flags)
    assert Bundle.open(tmp_path / "m").manifest == wanted
    assert {path.name for path in tmp_path.rglob("*")} == {"m", "bundle.json", *wanted.files}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("private.zip?signature=hush", "403"),
        ("half.tar.gz", "not a whole"),
        ("login.html", "not a whole"),
        ("two.tar", "one bundle"),
        ("nested.tar.gz", "not 00000000"),
    ],
)
def test_a_bad_download_harms_no_old_bundle(site, bundle_copy, name, cause):
    before = Bundle.open(bundle_copy)
    flags = ("--out", bundle_copy, "--force", "--bundle-id", "00000000")
    message = refusal("download", f"{site}/{name}", *flags)
    assert cause in message
    assert "hush" not in message
    assert (Bundle.open(bundle_copy), list(bundle_copy.parent.iterdir())) == (before, [bundle_copy])
