"""What the chart renders."""

import json
import re

import pytest
import yaml
from typer.main import get_command

from oodgate.cli import app
from tests.deployment.cluster import CHART
from tests.support import run, succeed, tool


def helm():
    return {"command": [tool("helm")]}


def rendered(*settings, release="shelf", namespace="vision"):
    flags = [f"--set={setting}" for setting in settings]
    text = succeed("template", release, CHART, "--namespace", namespace, *flags, **helm()).stdout
    return {document["kind"]: document for document in yaml.safe_load_all(text) if document}


def pod(documents):
    return documents["Deployment"]["spec"]["template"]["spec"]


@pytest.mark.parametrize("values", ["values.yaml", "values-cpu.yaml"])
def test_it_passes_lint(values):
    succeed("lint", "--strict", CHART, "--values", CHART / values, **helm())


def test_it_asks_for_one_gpu_of_the_named_kind_and_insists_on_cuda():
    spec = pod(rendered("gpu.resourceName=nvidia.com/mig-1g.10gb", "gpu.runtimeClassName=nvidia"))
    (container,) = spec["containers"]
    assert container["resources"]["limits"] == {"memory": "8Gi", "nvidia.com/mig-1g.10gb": 1}
    assert "--device cuda" in " ".join(container["args"])
    assert spec["runtimeClassName"] == "nvidia"
    assert spec["enableServiceLinks"] is False


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("replicaCount=2", "replicaCount"),
        ("options.max-image=3", "max-image"),
        ("options.tpr=95", "tpr"),
        ("bundle.id=12345678", "id"),
        ("bundle.download.url=s3://bucket/b.tar", "url"),
        ("bundle.image.reference=b:1,bundle.download.secret=s", "not both"),
    ],
)
def test_a_mistaken_value_is_refused(setting, named):
    done = run("template", CHART, "--set", setting, **helm())
    assert done.returncode != 0
    assert named in done.stderr


def test_the_schema_has_every_option_that_the_chart_does_not_set_itself():
    schema = json.loads((CHART / "values.schema.json").read_text())
    own = {"bundle", "host", "port", "device", "name", "bundle-id"}
    own |= {"api-key", "api-key-file", "no-auth"}
    options = {p.name.replace("_", "-") for p in get_command(app).commands["serve"].params}
    assert set(schema["properties"]["options"]["properties"]) == options - own


def test_large_numbers_in_a_values_file_stay_integers(tmp_path):
    (tmp_path / "values.yaml").write_text("options: {max-queue: 2000000}")
    text = succeed("template", CHART, "--values", tmp_path / "values.yaml", **helm()).stdout
    assert "--max-queue=2000000" in text


def test_a_key_is_random_or_the_users_own_or_declined():
    assert rendered()["Secret"]["data"] != rendered()["Secret"]["data"]
    own = rendered("auth.existingSecret=mine")
    assert "Secret" not in own
    assert pod(own)["containers"][0]["env"][0]["valueFrom"]["secretKeyRef"]["name"] == "mine"
    assert "--no-auth" in pod(rendered("auth.enabled=false"))["containers"][0]["args"]


def test_the_ingress_routes_all_but_metrics(client):
    (rule,) = rendered("ingress.enabled=true")["Ingress"]["spec"]["rules"]

    def routed(path):
        return any(
            path == own["path"] or (own["pathType"] != "Exact" and path.startswith(own["path"]))
            for own in rule["http"]["paths"]
        )

    paths = {*client.get("/openapi.json").json()["paths"], "/", "/docs"}
    paths |= set(re.findall(r"""["'](/[\w./-]+\.\w+)["']""", client.get("/docs").text))
    assert "/openapi.json" in paths
    assert {path for path in paths if not routed(path)} == {"/metrics"}


def test_the_service_and_its_monitor_select_the_server_and_not_the_test():
    documents = rendered("serviceMonitor.enabled=true", "serviceMonitor.labels.release=stack")
    service, monitor = documents["Service"], documents["ServiceMonitor"]
    selector = service["spec"]["selector"].items()
    assert selector <= documents["Deployment"]["spec"]["template"]["metadata"]["labels"].items()
    assert not selector <= documents["Pod"]["metadata"]["labels"].items()
    assert (
        monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    )
    assert monitor["metadata"]["labels"]["release"] == "stack"


def test_a_release_has_valid_rules_that_watch_it_alone(tmp_path):
    documents = rendered("prometheusRule.enabled=true")
    spec = documents["PrometheusRule"]["spec"]
    (tmp_path / "rules.yml").write_text(yaml.safe_dump(spec))
    succeed("check", "rules", tmp_path / "rules.yml", command=[tool("promtool")])
    text = " ".join(rule["expr"] for group in spec["groups"] for rule in group["rules"])
    own = f'job="{documents["Service"]["metadata"]["name"]}", namespace="vision"'
    selectors = re.findall(r"(?:oodgate[:_][\w:]+|\bup|ALERTS)\b(\{.*?\})?", text)
    assert len(selectors) > 50
    assert all(own in selector for selector in selectors)


def test_two_releases_dashboards_do_not_replace_each_other():
    data = {}
    for namespace in ("a", "b"):
        data |= rendered("dashboard.enabled=true", namespace=namespace)["ConfigMap"]["data"]
    first, second = map(json.loads, data.values())
    assert first["uid"] != second["uid"]
    assert first["panels"] == json.loads((CHART / "files/dashboard.json").read_text())["panels"]


def test_the_network_policy_leaves_egress_open_only_for_a_download():
    def kinds(*settings):
        policy = rendered("networkPolicy.enabled=true", *settings)["NetworkPolicy"]
        return policy["spec"]["policyTypes"]

    assert kinds() == ["Ingress", "Egress"]
    assert kinds("bundle.download.secret=store") == ["Ingress"]
