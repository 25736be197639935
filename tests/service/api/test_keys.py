import os

import pytest

from tests.support import encoded, metric, picture, refusal, started, succeed

PNG = encoded(picture())
# Reserved for documentation, so no machine has it and nothing can listen on it.
NOT_LOOPBACK = "192.0.2.1"


@pytest.fixture(scope="module")
def server(bundle, tmp_path_factory):
    (file := tmp_path_factory.mktemp("keys") / "keys").write_bytes(b"\xef\xbb\xbfthird\r\n")
    keys = {"OODGATE_API_KEY": "first, second\n", "OODGATE_API_KEY_FILE": str(file)}
    with started("serve", bundle, env=os.environ | keys) as server:
        yield server


def test_only_health_and_metrics_are_open(server):
    client, opened = server.client, set()
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = client.request(method, path.replace("{name}", "tiny"))
            if response.status_code != 401:
                assert response.status_code == 200
                opened.add(path)
    v2 = {"/v2", "/v2/health/live", "/v2/health/ready", "/v2/models/{name}/ready"}
    assert opened == {"/healthz", "/readyz", "/metrics", *v2}
    assert client.post("/v2/models/tiny/versions/1/infer").status_code == 401


@pytest.mark.parametrize("key", ["first", "second", "third"])
def test_each_key_works_as_a_token_and_as_a_password(server, key):
    for options in ({"headers": {"Authorization": f"bearer {key}"}}, {"auth": ("kserve", key)}):
        assert server.client.post("/score", content=PNG, **options).status_code == 200
    assert key not in server.log.read_text()


@pytest.mark.parametrize(
    "header",
    [b"", b"Bearer", b"first", b"Bearer firs", b"Bearer \xff", b"Basic \xff", b"Basic Og=="],
)
def test_a_wrong_key_is_refused_and_makes_no_source(server, header):
    client = server.client
    response = client.post("/score?source=stranger", headers={"Authorization": header})
    assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
    assert metric(client, "oodgate_requests_total", status="401")
    assert "stranger" not in client.get("/metrics").text


def test_off_loopback_it_takes_a_key_or_no_auth(bundle):
    serve = ("serve", bundle, "--host", NOT_LOOPBACK)
    assert "OODGATE_API_KEY" in refusal(*serve)
    assert "OODGATE_API_KEY" in refusal(*serve, env=os.environ | {"OODGATE_API_KEY": ""})
    assert "OODGATE_API_KEY" in refusal("demo", "--host", NOT_LOOPBACK)
    assert "blank" in refusal(*serve, "--api-key", " ,")
    for allowed in (["--no-auth"], ["--api-key", "secret"]):
        assert "Cannot listen" in refusal(*serve, *allowed)


def test_check_scores_an_image_and_fails_on_the_wrong_device_id_or_key(server, detector):
    check = ("check", server.client.base_url, "--api-key", "first")
    before = metric(server.client, "oodgate_decisions_total")
    done = succeed(*check, "--device", "cpu", "--bundle-id", detector.bundle.manifest.id)
    assert "int8 graph on cpu" in done.stdout
    assert metric(server.client, "oodgate_decisions_total") == before
    assert "should be cuda" in refusal(*check, "--device", "cuda")
    assert "should be 00000000" in refusal(*check, "--bundle-id", "00000000")
    assert "401" in refusal(*check[:2])
