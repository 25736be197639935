"""Build the CPU image with buildah, and run it: `make test-image`, as root."""

import json
import os
import secrets
import shutil
import ssl
import sys

import pytest

from tests.deployment.compose import services
from tests.support import ROOT, encoded, require, run, started, stripes, succeed, tool

pytestmark = pytest.mark.image

CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"


class Image:
    """Needs no container engine and no registry: the base is bootstrapped Debian, with this
    Python in /usr/local, as in the official Python image."""

    def __init__(self, folder):
        storage = (f"--root={folder}/store", f"--runroot={folder}/run", "--storage-driver=vfs")
        self.buildah = [tool("buildah"), *storage]
        self.settings = {}

    def call(self, *arguments):
        return succeed(*arguments, command=self.buildah).stdout.strip()

    def build(self, folder):
        base = ("--variant=minbase", "--include=ca-certificates", "trixie", folder / "debian")
        succeed(*base, command=[tool("debootstrap")])
        container = self.call("from", "scratch")
        self.call("add", container, folder / "debian", "/")
        self.call("add", container, os.path.realpath(sys.base_prefix), "/usr/local")
        self.call("commit", "--rm", container, "base")
        # pip trusts what this machine trusts, which matters behind a proxy.
        trust = f"--volume={ssl.get_default_verify_paths().cafile}:{CERTIFICATES}:ro"
        offline = ("--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base")
        self.call("build", *offline, trust, "--tag=oodgate", ROOT)
        self.settings = json.loads(self.call("inspect", "oodgate"))["OCIv1"]["config"]
        self.container = self.call("from", "--pull-never", "oodgate")

    def command(self, *flags, program=None):
        words = program or [*self.settings["Entrypoint"], *self.settings["Cmd"]]
        run = [*self.buildah, "run", "--isolation=chroot", *flags, self.container, "--"]
        return [*run, *words]


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    require(os.geteuid() == 0, "debootstrap needs root")
    folder = tmp_path_factory.mktemp("image")
    (image := Image(folder)).build(folder)
    yield image
    shutil.rmtree(folder)


@pytest.fixture
def models(bundle, tmp_path):
    shutil.copytree(bundle, tmp_path / "models/shelf")
    return f"--volume={tmp_path}/models:/models:ro"


def serving(image, *flags, program=None):
    """The image shares this machine's network, so it is told to keep to loopback."""
    local = ("--env=OODGATE_HOST=127.0.0.1", "--env=OODGATE_PORT=0")
    return started(command=image.command(*local, *flags, program=program))


def score(server, key):
    headers = {"Authorization": f"Bearer {key}"}
    return server.client.post("/score", content=encoded(stripes()), headers=headers)


def test_it_is_not_root_and_has_no_pytorch(image):
    assert succeed(command=image.command(program=["id", "-u"])).stdout == "10001\n"
    assert (
        "No module" in run(command=image.command(program=["python", "-c", "import torch"])).stderr
    )


def test_it_refuses_to_start_without_a_key(image, models):
    assert "Set OODGATE_API_KEY" in run(command=image.command(models)).stderr


def test_it_gives_the_score_that_python_gives(image, models, detector):
    key = secrets.token_hex(16)
    with serving(image, models, f"--env=OODGATE_API_KEY={key}") as server:
        (result,) = score(server, key).json()["results"]
    assert result["score"] == pytest.approx(detector.score([stripes()])[0].score, rel=1e-5)


def test_under_compose_it_makes_a_key_and_keeps_it(image, models):
    service = services()["oodgate"]
    key_file = service["environment"]["OODGATE_API_KEY_FILE"]
    flags = (models, f"--env=OODGATE_API_KEY_FILE={key_file}")
    keys = set()
    for _ in range(2):
        with serving(image, *flags, program=service["entrypoint"]) as server:
            key = succeed(command=image.command(program=["cat", key_file])).stdout.strip()
            assert (score(server, key).status_code, score(server, "x").status_code) == (200, 401)
            keys.add(key)
    assert len(keys) == 1


def test_under_compose_no_demo_is_fitted_beside_a_bundle(image, models):
    succeed(command=image.command(models, "--user=root", program=services()["demo"]["entrypoint"]))
