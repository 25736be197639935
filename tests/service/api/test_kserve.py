import base64
import json

import numpy as np
import pytest
import tritonclient.http as triton

from tests.support import encoded, metric, picture, started, stripes, wait_for

FILES = [encoded(picture(5000)), encoded(stripes())]
TEXTS = [base64.b64encode(file).decode() for file in FILES]


def binary_request():
    inputs = [triton.InferInput("prompt", [1], "BYTES"), triton.InferInput("photo", [2], "BYTES")]
    for own, contents in zip(inputs, ([b"describe"], FILES), strict=True):
        own.set_data_from_numpy(np.array(contents, dtype=object))
    return triton.InferenceServerClient.generate_request_body(inputs)[0]


REQUESTS = {
    "plain": {"instances": TEXTS},
    "tensorflow": {"instances": [{"image_bytes": {"b64": text}, "key": "1234"} for text in TEXTS]},
    "torchserve": {"instances": [{"data": text, "target": 0} for text in TEXTS]},
    "columns": {"signature_name": "serving", "inputs": {"image": [{"b64": t} for t in TEXTS]}},
    "tensors": {
        "inputs": [
            {"name": "scale", "shape": [1], "datatype": "FP32", "data": [0.5]},
            {"name": "photo", "shape": [2], "datatype": "BYTES", "data": TEXTS},
        ]
    },
    "open-shape": {
        "parameters": {"source": 7},
        "inputs": [{"name": "photo", "shape": [-1], "datatype": "BYTES", "data": TEXTS}],
    },
    "binary": binary_request(),
}


def log(client, service, body, kind="request"):
    """What the logger sends: the model's own request, with a CloudEvent's headers."""
    headers = {
        "Ce-Specversion": "1.0",
        "Ce-Id": f"{service}-1",
        "Ce-Type": f"org.kubeflow.serving.inference.{kind}",
        "Ce-Inferenceservicename": service,
        "Content-Type": "application/json",
    }
    content = body if isinstance(body, bytes) else json.dumps(body)
    response = client.post("/kserve", content=content, headers=headers)
    assert (response.status_code, response.headers["x-request-id"]) == (200, f"{service}-1")
    return response.json()


@pytest.mark.parametrize("name", REQUESTS)
def test_a_models_images_count_under_its_name(client, name):
    assert log(client, name, REQUESTS[name]) == {"images": 2}
    assert log(client, name, REQUESTS[name], "response")["images"] == 0
    wait_for(lambda: metric(client, "oodgate_decisions_total", source=name) == 2)
    assert metric(client, "oodgate_decisions_total", source=name, decision="ood") == 1
    assert metric(client, "oodgate_held_bytes") == 0


def test_a_request_without_images_is_accepted_and_counted(client):
    assert "no encoded image" in log(client, "iris", {"instances": [[6.8, 2.8]]})["ignored"]
    assert "not valid" in log(client, "iris", b'{"instances": [')["ignored"]
    assert "empty" in log(client, "iris", b"")["ignored"]
    assert metric(client, "oodgate_requests_total", source="iris", code="no_images") == 1
    assert metric(client, "oodgate_decisions_total", source="iris") == 0


def test_what_was_accepted_is_scored_before_a_shutdown(bundle, tmp_path):
    large = base64.b64encode(encoded(picture(size=(1000, 1000)))).decode()
    with started("serve", bundle, "--decision-log", tmp_path / "log") as server:
        assert log(server.client, "shelf", {"instances": [large] * 60}) == {"images": 60}
    assert len((tmp_path / "log").read_text().splitlines()) == 60
