from oodgate.api import metrics
from tests.support import encoded, metric, picture, run, started, stripes, tool

NORMAL, ODD = encoded(picture(5000)), encoded(stripes())


def test_metrics_count_at_the_servers_own_threshold(bundle):
    source = 'cam "1"\n\\{x}'
    with started("serve", bundle, "--tpr", 0.9, "--max-sources", 3) as server:
        client = server.client
        assert (
            'oodgate_verdicts_total{decision="ood",model="tiny"} 0' in client.get("/metrics").text
        )
        files = [("f", NORMAL), ("f", encoded(picture(5000), "BMP")), ("f", ODD), ("f", b"junk")]
        client.post("/score", files=files, params={"source": source, "tpr": 0.02})
        client.post("/score?monitor=false", files={"a": ODD, "b": b"junk"})
        client.post("/score")
        own = {"model": "tiny", "source": source}
        assert metric(client, "oodgate_decisions_total", decision="in", **own) == 2
        assert metric(client, "oodgate_decisions_total", decision="ood") == 1
        assert metric(client, "oodgate_verdicts_total", decision="in", model="tiny") == 2
        assert metric(client, "oodgate_picture_changes_total", **own) == 2
        assert metric(client, "oodgate_p_value_count", **own) == 3
        assert metric(client, "oodgate_image_errors_total") == 1
        assert metric(client, "oodgate_image_errors_total", code="unreadable_image", **own) == 1
        assert metric(client, "oodgate_requests_total", status="200") == 2
        assert metric(client, "oodgate_requests_total", code="no_images", source="default") == 1
        assert metric(client, "oodgate_expected_ood_rate") == 0.1
        stages = {"upload": 2, "queue": 4, "decode": 4, "inference": 4}
        for stage, count in stages.items():
            assert metric(client, "oodgate_stage_seconds_count", stage=stage) == count

        for number in range(9):
            client.post(f"/score?source={number}", content=ODD)
            client.post(f"/score?model={number}", content=ODD)
        assert metric(client, "oodgate_decisions_total", source="other") == 7
        assert metric(client, "oodgate_requests_total", model="", code="unknown_model") == 9
        page = client.get("/metrics").text
    linted = run("check", "metrics", command=[tool("promtool")], input=page)
    assert linted.returncode == 0, linted.stderr


def test_a_source_that_was_silent_for_a_day_gives_up_its_place(monkeypatch):
    counted = metrics.Metrics(max_sources=2)
    for hour, source in [(0, "old"), (1, "busy"), (2, "early"), (24, "busy"), (25, "late")]:
        monkeypatch.setattr(metrics.time, "monotonic", lambda hour=hour: hour * 3600)
        counted.count_error("m", source, "unreadable_image")
    page = counted.render(["m"]).decode()
    shown = [name for name in ("old", "busy", "early", "late", "other") if f'"{name}"' in page]
    assert shown == ["busy", "late", "other"]
    assert 'model="m"' not in counted.render([]).decode()
