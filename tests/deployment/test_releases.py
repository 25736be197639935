"""Install, test, upgrade and roll back, on a real API server, scheduler and controllers."""

import base64
import json
import shutil

import pytest

from oodgate.bundle import Bundle
from tests.deployment.cluster import CHART, control_plane
from tests.deployment.kubelet import Kubelet
from tests.support import encoded, picture, wait_for
from tests.web import sharing

CPU = ("--values", CHART / "values-cpu.yaml")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with control_plane(tmp_path_factory.mktemp("cluster")) as cluster:
        room = {"cpu": "32", "memory": "64Gi", "pods": "100"}
        cluster.create("/api/v1/nodes", "plain", status={"allocatable": room})
        cluster.create(
            "/api/v1/nodes",
            "one-gpu",
            spec={"taints": [{"key": "nvidia.com/gpu", "effect": "NoSchedule"}]},
            status={"allocatable": room | {"nvidia.com/gpu": "1"}},
        )
        for kind in ("ServiceMonitor", "PrometheusRule"):
            plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
            anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
            version = {"name": "v1", "served": True, "storage": True}
            cluster.create(
                "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                f"{plural}.{group}",
                spec={
                    "group": group,
                    "scope": "Namespaced",
                    "names": {"kind": kind, "plural": plural},
                    "versions": [version | {"schema": {"openAPIV3Schema": anything}}],
                },
            )
        yield cluster


class Release:
    """In a namespace of its own, which enforces the restricted profile."""

    def __init__(self, cluster, kubelet, namespace):
        self.cluster, self.kubelet, self.namespace = cluster, kubelet, namespace
        self.path = f"/api/v1/namespaces/{namespace}"
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        cluster.create("/api/v1/namespaces", namespace, labels)

    def claim(self, folder):
        size = {"storage": "1Gi"}
        volume = {"accessModes": ["ReadWriteOnce"], "storageClassName": self.namespace}
        self.cluster.create(
            "/api/v1/persistentvolumes",
            self.namespace,
            spec=volume | {"capacity": size, "hostPath": {"path": str(folder)}},
        )
        claim = volume | {"resources": {"requests": size}}
        self.cluster.create(f"{self.path}/persistentvolumeclaims", "oodgate-models", spec=claim)

    def try_to(self, verb, *arguments):
        return self.cluster.helm(self.namespace, verb, "oodgate", *arguments)

    def do(self, verb, *arguments):
        done = self.try_to(verb, *arguments, "--timeout=90s")
        assert done.returncode == 0, done.stdout + done.stderr + self.kubelet.test_output

    def pods(self):
        selector = "labelSelector=app.kubernetes.io/component=server"
        return self.cluster.get(f"{self.path}/pods?{selector}")["items"]

    def key(self):
        secret = self.cluster.get(f"{self.path}/secrets/oodgate")
        return base64.b64decode(secret["data"]["api-key"]).decode()

    def score(self, key):
        client = self.kubelet.servers[self.namespace].client
        headers = {"Authorization": f"Bearer {key}"}
        return client.post("/score", content=encoded(picture(7)), headers=headers)


@pytest.fixture
def release(cluster, tmp_path):
    with Kubelet(cluster).running() as kubelet:
        release = Release(cluster, kubelet, tmp_path.name.replace("_", "-"))
        yield release
        release.do("uninstall")
        wait_for(lambda: not release.pods(), pause=0.2)


def pin(bundle):
    return ("--set-string", f"bundle.id={Bundle.open(bundle).manifest.id}")


def test_on_one_gpu_upgrades_finish_and_a_rollback_restores_the_verdicts(
    release, bundle, other_bundle, tmp_path
):
    shutil.copytree(bundle, tmp_path / "january")
    shutil.copytree(other_bundle, tmp_path / "february")
    release.claim(tmp_path)
    release.do("install", CHART, "--wait", *pin(bundle))
    (pod,) = release.pods()
    assert pod["spec"]["nodeName"] == "one-gpu"
    key = release.key()
    first = release.score(key).json()
    assert release.score("guess").status_code == 401

    assert release.try_to("test").returncode != 0
    assert "Its device is cpu, and should be cuda." in release.kubelet.test_output

    release.do("upgrade", CHART, "--wait", *pin(other_bundle))
    second = release.score(key).json()
    assert first["model"]["name"] == second["model"]["name"] == "oodgate"
    assert first["results"] != second["results"]

    # No bundle has this id. Helm must notice, and not report an upgrade with no pod as done.
    absent = ("--set-string", "bundle.id=00000000")
    assert release.try_to("upgrade", CHART, "--wait", "--timeout=4s", *absent).returncode != 0
    release.do("rollback", 1, "--wait")
    assert release.score(key).json() == first


def test_an_autoscaled_upgrade_finishes_on_one_gpu_with_every_option_on(release, bundle):
    parts = ("autoscaling", "disruptionBudget", "ingress", "networkPolicy")
    parts += ("serviceMonitor", "prometheusRule", "dashboard")
    everything = [f"--set={part}.enabled=true" for part in parts]
    everything += ["--set=ingress.host=ood.example.com,ingress.tlsSecret=tls"]
    release.claim(bundle.parent)
    release.do("install", CHART, "--wait", f"--set=bundle.volume.path={bundle.name}")
    key, before = release.key(), release.kubelet.servers[release.namespace]
    refused = release.try_to("upgrade", CHART, "--reuse-values", *pin(bundle))
    assert "would rename the model" in refused.stderr
    release.do("upgrade", CHART, "--reuse-values", "--set=options.tpr=0.9", *everything)
    wait_for(lambda: release.kubelet.servers[release.namespace] is not before, 60)
    assert release.score(key).json()["tpr"] == 0.9
    release.do("rollback", 1, "--wait")
    assert release.score(key).json()["tpr"] == 0.95


def test_on_a_cpu_the_bundle_comes_from_an_image_or_a_download(
    release, bundle, other_bundle, tmp_path
):
    image = {"bundle": {"name": "shelf", "image": {"reference": "b:1", "path": str(bundle)}}}
    (tmp_path / "image.json").write_text(json.dumps(image))
    release.do("install", CHART, "--wait", *CPU, "--values", tmp_path / "image.json")
    assert release.pods()[0]["spec"]["nodeName"] == "plain"
    release.do("test")
    assert f"shelf ({Bundle.open(bundle).manifest.id})" in release.kubelet.test_output

    shutil.make_archive(tmp_path / "private", "tar", other_bundle)
    with sharing(tmp_path) as url:
        secret = {"url": f"{url}/private.tar", "token": "secret"}
        release.cluster.create(f"{release.path}/secrets", "store", stringData=secret)
        download = ("--set=bundle.download.secret=store", *pin(other_bundle))
        release.do("upgrade", CHART, "--wait", *CPU, *download)
    release.do("test")
    assert "scored a test image" in release.kubelet.test_output
