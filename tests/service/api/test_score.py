import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import encoded, picture, stripes

PNG = encoded(picture(5000))
JPEG = encoded(picture(5001, "blue"), "JPEG")
TEXT = base64.b64encode(JPEG).decode()


def scores(response):
    assert response.status_code == 200, response.text
    return [result.get("score") for result in response.json()["results"]]


def test_the_answer_keeps_the_order_and_a_bad_image_fails_alone(client, detector):
    files = [("x", ("a.png", PNG)), ("y", ("<b>é.jpg", JPEG[:-40])), ("x", ("c", JPEG))]
    response = client.post("/score", files=files, data={"note": "not an image"})
    first, last = (each.model_dump(exclude_none=True) for each in detector.score([PNG, JPEG]))
    error = {"code": "unreadable_image", "message": "The JPEG is truncated."}
    assert response.status_code == 200
    assert response.json() == {
        "model": {"name": "tiny", "id": detector.bundle.manifest.id},
        "tpr": 0.95,
        "threshold": detector.threshold,
        "results": [
            first | {"name": "a.png"},
            {"name": "<b>é.jpg", "error": error},
            last | {"name": "c"},
        ],
    }


@pytest.mark.parametrize(
    "kind", ["image/png", "application/json", "application/x-www-form-urlencoded", "text/plain"]
)
def test_content_decides_and_not_the_content_type(client, detector, kind):
    for body in (JPEG, json.dumps({"images": [TEXT]})):
        response = client.post("/score", content=body, headers={"content-type": kind})
        assert scores(response) == [detector.score(JPEG)[0].score]


def test_base64_as_people_write_it(client, detector):
    wrapped = base64.encodebytes(JPEG).decode()
    texts = [
        f"data:image/jpeg;base64,{TEXT}",
        wrapped,
        wrapped.replace("\n", "\r\n"),
        base64.b64encode(JPEG + bytes((1 - len(JPEG)) % 3)).decode().rstrip("="),
        base64.urlsafe_b64encode(JPEG).decode(),
    ]
    expected = detector.score(JPEG)[0].score
    assert scores(client.post("/score", json={"images": texts})) == [expected] * 5
    from_a_shell = f'\ufeff{{"images": ["{wrapped}"]}}'
    assert scores(client.post("/score", content=from_a_shell)) == [expected]


def test_a_part_without_a_file_name_keeps_its_place(client, detector):
    response = client.post("/score", files=[("a", (None, JPEG)), ("b", ("b.png", PNG))])
    assert scores(response) == [result.score for result in detector.score([JPEG, PNG])]


def test_an_unfinished_form_is_refused_whole(client):
    request = client.build_request("POST", "/score", files={"a": PNG, "b": PNG})
    headers = {"content-type": request.headers["content-type"]}
    response = client.post("/score", content=request.read()[:-100], headers=headers)
    assert response.status_code == 400
    assert "closing boundary" in response.text


def test_bad_base64_fails_alone(client):
    images = ["n*t", "é", 7, "https://example.invalid/a.png", "", TEXT]
    *failed, good = client.post("/score", json={"images": images}).json()["results"]
    assert good["label"] == "blue"
    causes = ["not valid base64", "not valid base64", "string", "not fetched", "empty"]
    for result, cause in zip(failed, causes, strict=True):
        assert cause in result["error"]["message"]


def test_scores_are_the_same_under_load(client, detector):
    images = [encoded(stripes()), *(encoded(picture(seed)) for seed in range(39))]
    expected = [result.score for result in detector.score(images)]

    def post(count):
        return scores(client.post("/score", files=[("f", ("n", data)) for data in images[:count]]))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(post, range(1, 41))) == [expected[:count] for count in range(1, 41)]


def test_tpr_changes_one_answer(client, detector):
    answer = client.post("/score?tpr=0.02", content=PNG).json()
    assert (answer["tpr"], answer["threshold"]) == (0.02, detector.calibration.threshold(0.02))
    assert answer["results"][0]["is_ood"]
    assert not client.post("/score", content=PNG).json()["results"][0]["is_ood"]


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": b""}, 400, "no image"),
        ({"content": b"junk"}, 422, "not an image"),
        ({"json": {"images": []}}, 400, "no image"),
        ({"json": {"image": TEXT}}, 400, "must look like"),
        ({"json": [TEXT]}, 400, "must look like"),
        ({"json": {"images": [TEXT], "tpr": 0.9}}, 400, "in the URL"),
        ({"files": {"f": PNG}, "data": {"source": "a"}}, 400, "in the URL"),
        ({"content": b'{"images": ['}, 400, "not valid"),
        ({"content": b"[" * 100_000}, 400, "not valid"),
        ({"content": PNG, "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        ({"content": PNG, "params": {"tpr": 0.999}}, 422, "at least 999"),
        ({"content": PNG, "params": {"tpr": "nan"}}, 422, "tpr"),
        ({"content": PNG, "params": {"monitor": "perhaps"}}, 422, "monitor"),
        ({"json": {"images": [""] * 257}}, 413, "at most 256"),
        ({"json": {"images": [[]] * 100_000}}, 413, "at most 256"),
        ({"files": [("f", b"")] * 257}, 413, "at most 256"),
    ],
)
def test_a_bad_request_gets_its_cause(client, request_, status, cause):
    response = client.post("/score", **request_)
    answer = response.json()
    assert response.status_code == status
    assert cause in answer.get("results", [answer])[0]["error"]["message"]


PIECES = [b"--b\r\n", b"--b--", b"\r\n", b'Content-Disposition: form-data; name="f"', b"\xff"]
PIECES += [b'; filename="\\ud800"', b"; filename*=x''%ff", b'{"images":[', b'"\\ud800"', b"]}", PNG]
TYPES = ["application/json", "multipart/form-data; boundary=b", "multipart/x; boundary="]
TYPES += [f"{TYPES[1]}; charset={name}" for name in ("hex", "unicode_escape", "idna", "utf-16")]


@given(st.lists(st.sampled_from(PIECES), max_size=14), st.sampled_from(TYPES), st.text(max_size=9))
def test_no_request_gets_a_500(client, pieces, kind, source):
    for body in (b"".join(pieces), b"".join([PIECES[0], PIECES[3], *pieces, b"\r\n\r\n\r\n--b--"])):
        options = {"headers": {"content-type": kind}, "params": {"source": source}}
        assert client.post("/score", content=body, **options).status_code in (200, 400, 422)
