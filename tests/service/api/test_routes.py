import shutil

from playwright.sync_api import expect, sync_playwright

from oodgate.api.metrics import MAX_SOURCES
from tests.support import encoded, metric, picture, require, started, stripes

NORMAL, ODD = encoded(picture(5000)), encoded(stripes())


def test_health_and_the_model_in_use(client, detector):
    assert client.get("/healthz").status_code == client.get("/readyz").status_code == 200
    expected = {
        "id": detector.bundle.manifest.id,
        "precision": "int8",
        "device": "cpu",
        "threshold": detector.threshold,
        "classes": ["blue", "green", "red"],
        "held_out_images": 60,
    }
    assert expected.items() <= client.get("/model").json().items()
    assert client.get("/score").json()["error"]["code"] == "method_not_allowed"


def test_metrics_count_at_the_servers_own_threshold(bundle):
    source = 'cam "1"\n\\{x}'
    with started("serve", bundle, "--tpr", 0.9) as server:
        client = server.client
        files = [("f", NORMAL), ("f", NORMAL), ("f", ODD), ("f", b"junk")]
        client.post("/score", files=files, params={"source": source, "tpr": 0.02})
        client.post("/score?monitor=false", content=ODD)
        client.post("/score")
        assert metric(client, "oodgate_decisions_total", source=source, decision="in") == 2
        assert metric(client, "oodgate_decisions_total", decision="ood") == 1
        assert metric(client, "oodgate_p_value_count") == 3
        assert metric(client, "oodgate_image_errors_total", code="unreadable_image") == 1
        assert metric(client, "oodgate_requests_total", status="200") == 2
        assert metric(client, "oodgate_requests_total", status="400") == 1
        assert metric(client, "oodgate_expected_ood_rate") == 0.1

        for number in range(MAX_SOURCES + 5):
            client.post(f"/score?source={number}", content=ODD)
        assert metric(client, "oodgate_decisions_total", source="other") == 7


def test_the_docs_page_uploads_an_image_and_calls_no_other_site(client, tmp_path):
    require(chromium := shutil.which("chromium"), "chromium is not on the PATH")
    (path := tmp_path / "odd.png").write_bytes(ODD)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        urls = []
        page.on("request", lambda request: urls.append(request.url))
        page.goto(str(client.base_url))
        page.get_by_text("/score", exact=True).click()
        page.locator("input[type=file]").set_input_files(path)
        page.get_by_role("button", name="Execute").click()
        expect(page.locator(".live-responses-table")).to_contain_text('"name": "odd.png"')
        expect(page.locator(".live-responses-table")).to_contain_text('"is_ood": true')
        page.screenshot(path=tmp_path / "docs.png", full_page=True)
    assert all(url.startswith((str(client.base_url), "data:", "blob:")) for url in urls)
