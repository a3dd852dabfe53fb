"""Every error is problem details that name the cause."""

import json
import socket

import pytest

from tests.support.service import problem_of

JSON = {"Content-Type": "application/json"}
VALID = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}


@pytest.mark.parametrize(
    ("method", "path", "status", "code", "says"),
    [
        ("GET", "/v1/run", 404, "not_found", "Did you mean '/v1/runs'?"),
        ("GET", "/v1/runs/", 404, "not_found", "Did you mean '/v1/runs'?"),
        ("GET", "/v1/fits", 405, "method_not_allowed", "does not take GET"),
        ("POST", "/v1/fits", 415, "unsupported_media_type", "application/json"),
        ("POST", "/v1/datasets", 415, "unsupported_media_type", "multipart/form-data"),
    ],
)
def test_routing(api, method, path, status, code, says):
    problem = problem_of(api.request(method, path), status)
    assert (problem["status"], problem["code"]) == (status, code)
    assert says in problem["detail"]


def test_a_wrong_method_lists_all_that_are_allowed(api):
    assert api.put("/v1/runs/run_1").headers["Allow"] == "DELETE, GET, HEAD"
    assert api.put("/v1/datasets/raw").headers["Allow"] == "POST"


@pytest.mark.parametrize("id_", ["nothing", "%00", "%ed%a0%80", "x" * 5000], ids=lambda id_: id_[:9])
def test_ids_that_do_not_exist(each_api, id_):
    for noun in ("run", "dataset", "model"):
        for method in ("GET", "DELETE"):
            assert problem_of(each_api.request(method, f"/v1/{noun}s/{id_}"), 404)["code"] == f"{noun}_not_found"


@pytest.mark.parametrize(
    "body", [b"{", b"{'a': 1}", b"{} {}", b"\xff", b'{"name": "\\ud800"}', b"9" * 5000],
    ids=lambda body: repr(body[:12]),
)  # fmt: skip
def test_bodies_that_are_not_json(api, body):
    assert problem_of(api.post("/v1/fits", content=body, headers=JSON), 400)["code"] == "invalid_json"


@pytest.mark.parametrize("body", [b"", b"null", b"[]", b"3"])
def test_bodies_that_are_not_objects(api, body):
    assert problem_of(api.post("/v1/fits", content=body, headers=JSON), 422)["errors"][0]["location"] == "body"


@pytest.mark.parametrize(
    ("change", "location", "ending"),
    [
        ({"sead": 1}, "sead", "Did you mean 'seed'?"),
        ({"model": {"kind": "tree", "max_dept": 1}}, "model.max_dept", "Did you mean 'max_depth'?"),
        ({"model": {"kind": "tree", "tree": 1}}, "model.tree", ""),
        ({"model": {"kind": "tre"}}, "model.kind", "Did you mean 'tree'?"),
        ({"model": {}}, "model.kind", "This is required."),
        ({"model": "tree"}, "model", "This must be a JSON object."),
        ({"costs": [{"actual": 1, "predicted": 0, "kost": 1}]}, "costs[0].kost", "Did you mean 'cost'?"),
        ({"split": {"kind": "kfold", "folds": 1}}, "split.folds", "got 1."),
        ({"data": {"rows": [{"kind": "x", "x": []}]}}, "data.rows[0].x", ""),
        ({"data": {"dataset_id": "nothing"}}, "data.dataset_id", ""),
        ({"threshold": float("nan")}, "threshold", "got NaN."),
        ({"threshold": float("-inf")}, "threshold", "got -Infinity."),
        ({"threshold": True}, "threshold", "got true."),
        ({"threshold": "0.5"}, "threshold", "got '0.5'."),
        ({"seed": 10**400}, "seed", "…."),
        ({"timeout_seconds": 10**400}, "timeout_seconds", "…."),
        ({"name": "a\0"}, "name", "got 'a\\x00'."),
        ({"tags": ["a", "\0"]}, "tags[1]", "got '\\x00'."),
    ],
)
def test_a_bad_field_is_located(api, change, location, ending):
    response = api.post("/v1/cross-validations", content=json.dumps(VALID | change), headers=JSON)
    (error,) = problem_of(response, 422)["errors"]
    assert error["location"] == location
    assert error["message"].endswith(ending)


@pytest.mark.parametrize(
    ("query", "says"),
    [
        ("stats=queued", "Did you mean 'status'?"),
        ("status=done", "'succeeded'"),
        ("status=queued&status=failed", "Give it once."),
        ("kind=cross-validation", "Did you mean 'cross_validation'?"),
        ("tag=%00", "NUL"),
        ("limit=0", "greater than or equal to 1"),
        ("limit=99999999999999999999999", "less than or equal to 1000"),
        ("cursor=%C3%A9", "not a cursor"),
        ("cursor=MjAyNi0wMS0wMSAA", "not a cursor"),
        ("created_after=2026", "such as"),
        ("created_after=0001-01-01T00:00:00%2B05:00", "years 1 to 9999"),
        ("created_after=9999-12-31T23:59:59-05:00", "years 1 to 9999"),
    ],
)
def test_a_bad_query_is_located(api, query, says):
    (error,) = problem_of(api.get(f"/v1/runs?{query}"), 422)["errors"]
    assert error["location"] == query.partition("=")[0]
    assert says in error["message"]


def test_a_second_file_in_a_form_is_not_dropped_in_silence(api):
    response = api.post("/v1/datasets", files=[("file", ("a.csv", b"a\n1\n")), ("file", ("b.csv", b"b\n2\n"))])
    assert problem_of(response, 422)["errors"][0]["location"] == "file"


@pytest.mark.parametrize("key", ["", "k" * 256], ids=["empty", "long"])
def test_a_bad_idempotency_key(api, key):
    response = api.post("/v1/fits", json=VALID, headers={"Idempotency-Key": key})
    assert problem_of(response, 422)["errors"][0]["location"] == "Idempotency-Key"


def test_unusual_text_is_stored_as_it_came(each_api):
    text = "é😀 '%_\\\n"
    response = each_api.post(
        "/v1/fits",
        json={
            "data": {"columns": {"y\0": ["a\0", "b"]}},
            "target": "y\0",
            "model": {"kind": "baseline"},
            "tags": [text],
        },
        headers={"Idempotency-Key": b"\xed\xa0\x80\xff"},
    )
    run = each_api.ended(response.json()["id"])
    assert (run["request"]["target"], run["result"]["model"]["labels"]) == ("y\0", ["a\0", "b"])
    assert [found["tags"] for found in each_api.get("/v1/runs", params={"tag": text}).json()["items"]] == [[text]]


def test_a_request_that_is_not_http(api):
    with socket.create_connection((api.base_url.host, api.base_url.port)) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: a\0b\r\n\r\n")
        head, body = connection.makefile("rb").read().split(b"\r\n\r\n")
    assert b"application/problem+json" in head
    assert json.loads(body)["status"] == 400
