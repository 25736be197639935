"""The real service, Prometheus and Alertmanager, with the compose stack's settings sped up."""

import json
import shutil
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from string import Template

import httpx
import pytest
import yaml

from tests.deployment.cluster import CHART
from tests.deployment.daemons import daemon, free_port
from tests.deployment.promtool import RULES
from tests.support import ROOT, encoded, picture, started, stripes, wait_for
from tests.web import listening


@dataclass
class Stack:
    service: httpx.Client
    prometheus: httpx.Client
    pages: list

    def query(self, expression):
        answer = self.prometheus.get("/api/v1/query", params={"query": expression}).json()
        assert answer["status"] == "success", answer
        return [float(sample["value"][1]) for sample in answer["data"]["result"]]

    def send(self, images, source):
        """Over several scrapes."""
        for start in range(0, len(images), 50):
            files = [("file", encoded(image)) for image in images[start : start + 50]]
            files.append(("file", b"broken"))
            self.service.post("/score", params={"source": source}, files=files).raise_for_status()
            assert self.service.post("/score", params={"source": source}).status_code == 400
            time.sleep(0.3)


def settings(name, folder, addresses, change):
    text = (ROOT / "compose" / name).read_text()
    for address, port in addresses.items():
        assert address in text
        text = text.replace(address, f"127.0.0.1:{port}")
    change(config := yaml.safe_load(text))
    (folder / name).write_text(yaml.safe_dump(config))
    return name


@pytest.fixture
def stack(bundle, tmp_path):
    pages, prometheus_port, manager_port = [], free_port(), free_port()

    class Pager(BaseHTTPRequestHandler):
        def do_POST(self):
            pages.extend(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["alerts"])
            self.send_response(200)
            self.end_headers()

    def hurry(config):
        config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "1s"}

    def add_pager(config):
        config["route"]["group_wait"] = "1s"
        config["receivers"][0]["webhook_configs"] = [{"url": pager}]

    shutil.copy(RULES, tmp_path)
    with (
        listening(Pager) as pager,
        started("serve", bundle) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{prometheus_port}", trust_env=False) as prometheus,
    ):
        ports = {"oodgate:8000": server.client.base_url.port, "alertmanager:9093": manager_port}
        manager_flags = {
            "config.file": settings("alertmanager.yml", tmp_path, {}, add_pager),
            "storage.path": "alerts",
            "web.listen-address": f"127.0.0.1:{manager_port}",
            "cluster.listen-address": "",
        }
        prometheus_flags = {
            "config.file": settings("prometheus.yml", tmp_path, ports, hurry),
            "storage.tsdb.path": "series",
            "web.listen-address": f"127.0.0.1:{prometheus_port}",
        }
        with (
            daemon("prometheus-alertmanager", tmp_path, **manager_flags),
            daemon("prometheus", tmp_path, lambda: prometheus.get("/-/ready"), **prometheus_flags),
        ):
            yield Stack(server.client, prometheus, pages)


def test_normal_images_are_quiet_ood_images_page_and_the_dashboard_has_data(stack):
    wait_for(lambda: stack.query("up == 1"), 60, pause=0.2)
    colours = ("red", "green", "blue")
    stack.send([picture(5000 + seed, colours[seed % 3]) for seed in range(700)], "door")
    weighed = 'oodgate:check:size{check="rate", sample="now", window="10m"} > 60'
    wait_for(lambda: stack.query(f"{weighed} and ignoring (sample) oodgate:check:evidence"))
    assert not stack.query('ALERTS{alertstate="firing"}')
    assert not stack.pages

    stack.send([stripes(64 + 4 * (size % 9)) for size in range(900)], "yard")
    (page,) = wait_for(lambda: stack.pages, 90)
    assert page["labels"]["alertname"] == "OodgateOodRateHigh"
    assert "of the images for tiny are out of distribution" in page["annotations"]["summary"]

    groups = stack.prometheus.get("/api/v1/rules").json()["data"]["groups"]
    assert {rule["health"] for group in groups for rule in group["rules"]} == {"ok"}
    dashboard = json.loads((CHART / "files/dashboard.json").read_text())
    variables = {"__rate_interval": "2m", "window": "10m"}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            selector = variable["query"].removeprefix("label_values(").rpartition(",")[0]
            assert stack.query(Template(selector).substitute(variables)), selector
            variables[variable["name"]] = variable["allValue"]
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(queries) > 15
    for query in queries:
        values = stack.query(Template(query).substitute(variables))
        assert any(value >= 0 for value in values), query
