import base64

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support import encoded, metric, picture, stripes

FILES = [encoded(picture(5000)), encoded(stripes().convert("RGB"), "JPEG")]
INFER = "/v2/models/tiny/infer"


@pytest.fixture
def remote(client):
    with triton.InferenceServerClient(f"127.0.0.1:{client.base_url.port}") as connected:
        yield connected


def tensor(array, **options):
    own = triton.InferInput("image", list(array.shape), np_to_triton_dtype(array.dtype))
    return [own.set_data_from_numpy(array, **options)]


def files(*contents):
    return np.array(contents, dtype=object)


def test_health_and_metadata(remote, detector):
    version = detector.bundle.manifest.id
    assert [remote.is_server_live(), remote.is_server_ready()] == [True, True]
    assert [remote.is_model_ready("tiny"), remote.is_model_ready("tiny", version)] == [True, True]
    assert [remote.is_model_ready("nope"), remote.is_model_ready("tiny", "1")] == [False, False]
    assert "binary_tensor_data" in remote.get_server_metadata()["extensions"]
    metadata = remote.get_model_metadata("tiny")
    answer = remote.infer("tiny", tensor(files(*FILES)), version).get_response()
    assert metadata["versions"] == [answer["model_version"]] == [version]
    described, given = (
        [(output["name"], output["datatype"]) for output in body["outputs"]]
        for body in (metadata, answer)
    )
    assert described == given


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_files_get_the_results_that_python_gives(remote, detector, binary, shape):
    contents = FILES if binary else map(base64.b64encode, FILES)
    names = ("score", "p_value", "is_ood", "label")
    outputs = None if binary else [triton.InferRequestedOutput(name, False) for name in names]
    inputs = tensor(files(*contents).reshape(shape), binary_data=binary)
    answer = remote.infer("tiny", inputs, outputs=outputs, request_id="r-1")
    assert answer.get_response()["id"] == "r-1"
    assert ("data" in answer.get_output("score")) != binary
    for name in names:
        values = [v.decode() if isinstance(v, bytes) else v for v in answer.as_numpy(name).tolist()]
        assert values == [getattr(result, name) for result in detector.score(FILES)]


@pytest.mark.parametrize("binary", [True, False])
def test_pixels_and_a_files_bytes_may_come_as_uint8(remote, detector, binary):
    pixels, octets = np.asarray(picture(5000)), np.frombuffer(FILES[0], np.uint8)
    expected = detector.score(FILES[0])[0].score
    for array, count in [(pixels, 1), (np.stack([pixels] * 2), 2), (octets, 1), (octets[None], 1)]:
        answer = remote.infer("tiny", tensor(array, binary_data=binary))
        assert answer.as_numpy("score").tolist() == [expected] * count


def test_an_unreadable_image_fails_alone_only_if_the_client_can_see_it(remote):
    inputs = tensor(files(FILES[0], FILES[0][:90]))
    answer = remote.infer("tiny", inputs)
    assert answer.as_numpy("error").tolist() == [b"", b"The PNG is truncated."]
    assert answer.as_numpy("is_ood").tolist() == [False, True]
    with pytest.raises(InferenceServerException, match="image-1: The PNG is truncated"):
        remote.infer("tiny", inputs, outputs=[triton.InferRequestedOutput("is_ood")])


def test_parameters_set_the_source_and_the_tpr(remote, client, detector):
    answer = remote.infer("tiny", tensor(files(*FILES)), parameters={"source": "v2", "tpr": 0.5})
    assert answer.get_response()["parameters"]["threshold"] == detector.calibration.threshold(0.5)
    assert metric(client, "oodgate_decisions_total", source="v2") == 2


@pytest.mark.parametrize(
    ("changes", "raw", "status", "cause"),
    [
        ({"datatype": "FP32", "data": [0.5]}, b"", 400, "Normalised tensors"),
        ({"datatype": "UINT8", "data": [256]}, b"", 400, "0 to 255"),
        ({"datatype": "UINT8", "shape": [1, 3, 2, 5], "data": [0] * 30}, b"", 400, "shape"),
        ({"data": ["a", "b"]}, b"", 400, "does not match"),
        ({"shape": [0]}, b"", 400, "no image"),
        ({"shape": [-1]}, b"", 400, "inputs.0.shape.0"),
        ({"shape": [10**30]}, b"", 413, "at most 256"),
        ({"data": [0] * 600_000}, b"", 413, "binary tensors"),
        ({"parameters": {"binary_data_size": 9}}, b"abc", 400, "binary_data_size"),
        ({"parameters": {"binary_data_size": 5}}, b"\x09\0\0\0a", 400, "does not match"),
    ],
)
def test_a_bad_tensor_is_refused_with_its_cause(client, changes, raw, status, cause):
    fields = {"inputs": [{"name": "image", "shape": [1], "datatype": "BYTES"} | changes]}
    head = client.build_request("POST", INFER, json=fields).content
    length = {"Inference-Header-Content-Length": str(len(head))}
    response = client.post(INFER, content=head + raw, headers=length)
    assert response.status_code == status
    assert cause in response.json()["error"]
