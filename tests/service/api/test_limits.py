import os
import socket
from contextlib import contextmanager

import httpx
import pytest

from tests.support import encoded, metric, picture, started, wait_for

PNG = encoded(picture())
SLOW = encoded(picture(size=(1400, 1400)))


@pytest.fixture(scope="module")
def client(bundle):
    limits = {
        "OODGATE_API_KEY": "key",
        "OODGATE_MAX_BODY_MIB": "100",
        "OODGATE_MAX_MEGAPIXELS": "2",
        "OODGATE_MAX_QUEUE": "4",
        "OODGATE_MEMORY_BUDGET_MIB": "1",
        "OODGATE_UPLOAD_TIMEOUT": "2",
    }
    with started("serve", bundle, env=os.environ | limits) as server:
        server.client.headers["Authorization"] = "Bearer key"
        yield server.client


@contextmanager
def sending(client, length, body, kind="image/png"):
    with socket.create_connection(("127.0.0.1", client.base_url.port), 30) as connection:
        head = f"POST /score HTTP/1.1\r\nAuthorization: Bearer key\r\nContent-Type: {kind}\r\n"
        head += "Host: x\r\n"
        connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode() + body)
        yield connection
    wait_for(lambda: metric(client, "oodgate_held_bytes") == 0)


def test_a_large_body_is_refused_from_its_header(client):
    with sending(client, 101 * 2**20, b"") as connection:
        assert connection.recv(99).startswith(b"HTTP/1.1 413")


def test_a_large_chunked_body_is_refused(client):
    response = client.post("/score", content=(bytes(2**20) for _ in range(101)))
    assert (response.status_code, response.json()["error"]["code"]) == (413, "body_too_large")


def test_too_many_pixels_fail_alone(client):
    large = encoded(picture(size=(1500, 1500)))
    assert client.post("/score", content=large).status_code == 413
    first, second = client.post("/score", files={"a": large, "b": PNG}).json()["results"]
    assert (first["error"]["code"], second["label"]) == ("image_too_large", "red")


def test_an_idle_server_admits_more_than_its_queue_and_budget(client):
    response = client.post("/score", files=[("f", SLOW)] * 8)
    assert [result["label"] for result in response.json()["results"]] == ["red"] * 8


def test_a_stalled_upload_fills_the_budget_until_it_times_out(client):
    with sending(client, 2**21, bytes(2**20)) as connection:
        wait_for(lambda: metric(client, "oodgate_held_bytes") == 2**20)
        refused = client.post("/score", content=PNG)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert "memory" in refused.json()["error"]["message"]
        assert connection.recv(99).startswith(b"HTTP/1.1 408")
    assert client.post("/score", content=PNG).status_code == 200


def test_an_announced_body_holds_no_memory(client):
    with sending(client, 99 * 2**20, b"x"):
        wait_for(lambda: metric(client, "oodgate_held_bytes"))
        assert client.post("/score", content=PNG).status_code == 200


def test_a_full_queue_sheds_load_and_a_gone_client_frees_it(client):
    request = httpx.Request("POST", "/score", files=[("f", SLOW)] * 256)
    body, before = request.read(), metric(client, "oodgate_decisions_total")
    gone = metric(client, "oodgate_requests_total", code="gave_up")
    with sending(client, len(body), body, request.headers["content-type"]):
        wait_for(lambda: metric(client, "oodgate_queued_images") > 4)
        refused = client.post("/score?source=cam", content=PNG)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        assert "queue" in refused.json()["error"]["message"]
        assert metric(client, "oodgate_requests_total", source="cam", code="overloaded") == 1
        assert client.post("/score?tpr=x", content=PNG).status_code == 422
        assert client.post("/score", content=PNG, auth=("", "wrong")).status_code == 401
        assert client.get("/readyz").status_code == 200
    assert metric(client, "oodgate_queued_images") == 0
    assert metric(client, "oodgate_requests_total", code="gave_up") == gone + 1
    assert metric(client, "oodgate_decisions_total") == before
