import re
from pathlib import Path

import pytest

from tests.deployment.compose import services
from tests.support import ROOT


@pytest.mark.parametrize("more", [(), ("docker-compose.gpu.yml",)])
def test_ports_are_on_loopback_and_all_that_is_named_exists(more):
    stack = services(*more).values()
    ports = [port for service in stack for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4
    mounts = [mount for service in stack for mount in service["volumes"]]
    assert all(Path(mount["source"]).exists() for mount in mounts if mount["type"] == "bind")
    stages = re.findall(r"^FROM .* AS (\w+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert {service["build"]["target"] for service in stack if "build" in service} <= set(stages)


def test_the_gpu_file_builds_the_gpu_image_and_reserves_a_device():
    service = services("docker-compose.gpu.yml")["oodgate"]
    assert (service["build"]["target"], service["build"]["args"]) == ("gpu", {"CUDA": "13"})
    assert service["deploy"]["resources"]["reservations"]["devices"][0]["capabilities"] == ["gpu"]
