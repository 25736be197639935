"""Reloads and shutdown, under load."""

import http.client
import json
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial

from oodgate import Detector
from tests.support import encoded, metric, picture, started, wait_for

PNG = encoded(picture(7, size=(300, 300)))


@contextmanager
def load_on(port):
    """Clients that keep their connections. Any that is not refused outright must be answered."""
    answers, stop = [], threading.Event()

    def client():
        with closing(http.client.HTTPConnection("127.0.0.1", port, 60)) as connection:
            while not stop.is_set():
                connection.request("POST", "/score", PNG)
                response = connection.getresponse()
                answers.append(json.load(response))
                assert response.status == 200
                if response.will_close:  # as a load balancer would, go elsewhere
                    return

    with ThreadPoolExecutor(8) as pool:
        clients = [pool.submit(client) for _ in range(8)]
        try:
            yield answers
        finally:
            stop.set()
    for finished in clients:
        finished.result()


def begun(port):
    """A request that the server has accepted, and that lacks its last byte."""
    connection = http.client.HTTPConnection("127.0.0.1", port, 60)
    connection.request("POST", "/score", PNG[:-1], {"Content-Length": len(PNG)})
    return closing(connection)


def finish(connection):
    connection.send(PNG[-1:])
    return json.load(connection.getresponse())


def verdict(answer):
    return answer["model"]["id"], answer["threshold"], answer["results"][0]["score"]


def expected(bundle):
    detector = Detector.load(bundle)
    return detector.bundle.manifest.id, detector.threshold, detector.score(PNG)[0].score


def test_no_request_is_lost_or_mixes_two_bundles_across_reloads(bundle, other_bundle, bundle_copy):
    old, new = expected(bundle), expected(other_bundle)
    with started("serve", bundle_copy, "--reload-seconds", 0.05) as server:
        client, port = server.client, server.client.base_url.port
        with begun(port) as early:
            wait_for(lambda: metric(client, "oodgate_held_bytes"))
            with load_on(port) as answers:
                for source, wanted in [(other_bundle, new), (bundle, old), (other_bundle, new)]:
                    shutil.copytree(source, bundle_copy, dirs_exist_ok=True)
                    # An answer alone is no proof: it may be a late one from two bundles ago.
                    wait_for(partial(metric, client, "oodgate_model_info", id=wanted[0]))
                    wait_for(lambda wanted=wanted: answers and verdict(answers[-1]) == wanted)
                (bundle_copy / "model.int8.onnx").write_bytes(b"")
                wait_for(lambda: metric(client, "oodgate_reload_failed", model="copy"))
            assert verdict(finish(early)) == old
        assert set(map(verdict, answers)) == {old, new}
        assert metric(client, "oodgate_decisions_total") == len(answers) + 1
        assert metric(client, "oodgate_model_info", id=new[0]) == 1
        assert verdict(client.post("/score", content=PNG).json()) == new
        wait_for(lambda: any("SHA-256" in e["message"] for e in server.events("load_failed")))


def test_sigterm_finishes_all_that_was_accepted(bundle, tmp_path):
    with started("serve", bundle, "--decision-log", tmp_path / "log") as server:
        port = server.client.base_url.port
        unused = http.client.HTTPConnection("127.0.0.1", port, 60)
        unused.connect()
        with begun(port) as slow, closing(unused), load_on(port) as answers:
            wait_for(lambda: len(answers) > 50)
            server.process.terminate()
            wait_for(lambda: not is_listening(port))
            unused.request("POST", "/score", PNG)
            assert unused.getresponse().status == 200
            assert verdict(finish(slow)) == expected(bundle)
            assert server.process.wait(60) == 0
    assert len((tmp_path / "log").read_text().splitlines()) == len(answers) + 2


def test_it_serves_on_unready_while_a_load_balancer_catches_up(bundle):
    with started("serve", bundle, "--drain-seconds", 3) as server:
        assert server.client.get("/readyz").status_code == 200
        server.process.terminate()
        wait_for(lambda: server.client.get("/readyz").status_code == 503)
        assert server.client.post("/score", content=PNG).status_code == 200
        assert server.client.get("/healthz").status_code == 200


def test_a_connection_that_stalls_outside_a_request_is_closed(bundle):
    refused = b"POST /score?tpr=7 HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\n"
    with started("serve", bundle, "--idle-timeout", 1) as server:
        port = server.client.base_url.port
        with begun(port) as uploading:
            for start in (b"", b"POST /score HTTP/1.1\r\nHo", refused):
                with socket.create_connection(("127.0.0.1", port), 20) as connection:
                    connection.sendall(start)
                    while connection.recv(9999):
                        connection.sendall(b"x")
            assert verdict(finish(uploading)) == expected(bundle)


def is_listening(port):
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False
