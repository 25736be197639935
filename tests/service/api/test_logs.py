import hashlib
import json
import os
import subprocess
from datetime import datetime
from pathlib import Path

import httpx

from tests.support import OODGATE, encoded, metric, refusal, require, started, stripes, wait_for

ODD = encoded(stripes())
SOURCE = 'cam "1"\n{"forged": true}'


def test_a_request_can_be_followed_by_its_id(bundle, detector, tmp_path):
    log = tmp_path / "decisions.jsonl"
    with started("serve", bundle, "--decision-log", log) as server:
        client = server.client
        response = client.post(
            "/score",
            files=[("f", ("patient.png", ODD)), ("f", ("b", b"junk"))],
            params={"source": SOURCE},
            headers={"X-Request-ID": "order-17"},
        )
        made_up = client.post("/score", headers={"X-Request-ID": "two words"}).headers
        client.get("/healthz")
        wait_for(lambda: len(server.events("request")) == 2 and log.read_text())
        first, second = server.events("request")
        assert "patient" not in server.log.read_text() + log.read_text()
        log.rename(rotated := tmp_path / "rotated")
        client.post("/score", content=ODD)
    assert response.headers["x-request-id"] == first["request_id"] == "order-17"
    assert (first["status"], first["source"], first["images"]) == (200, SOURCE, 2)
    assert (second["request_id"], second["code"]) == (made_up["x-request-id"], "no_images")

    scored, failed = map(json.loads, rotated.read_text().splitlines())
    expected = {
        "request_id": "order-17",
        "source": SOURCE,
        "sha256": hashlib.sha256(ODD).hexdigest(),
        "bundle": detector.bundle.manifest.id,
        "score": detector.score(ODD)[0].score,
        "is_ood": True,
    }
    assert expected.items() <= scored.items()
    assert datetime.fromisoformat(scored["time"]).tzinfo
    assert (failed["error"], "is_ood" in failed) == ("unreadable_image", False)
    assert len(log.read_text().splitlines()) == 1


def test_a_full_disk_fails_no_request_and_is_counted(bundle):
    require(Path("/dev/full").exists(), "there is no /dev/full")
    with started("serve", bundle, "--decision-log", "/dev/full") as server:
        assert server.client.post("/score", content=ODD).status_code == 200
        wait_for(lambda: metric(server.client, "oodgate_log_lines_dropped_total", log="decisions"))
        wait_for(lambda: "No space left" in server.log.read_text())


def test_a_decision_log_that_cannot_be_written_is_refused_at_the_start(bundle, tmp_path):
    assert "No such file" in refusal("serve", bundle, "--decision-log", tmp_path / "a/b")


def test_a_log_that_nobody_reads_holds_up_no_request(bundle):
    environment = os.environ | {"OODGATE_PORT": "0", "OODGATE_BUNDLE": str(bundle)}
    with subprocess.Popen([*OODGATE, "serve"], stderr=subprocess.PIPE, env=environment) as process:
        try:
            url = next(json.loads(line) for line in process.stderr if b"Serving" in line)["message"]
            with httpx.Client(base_url=url.split()[-1], trust_env=False, timeout=20) as client:
                statuses = {client.get("/" + "x" * 200).status_code for _ in range(500)}
        finally:
            process.terminate()
        assert (statuses, process.wait(30)) == ({404}, 0)
