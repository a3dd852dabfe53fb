"""Each limit lets through what is just within it, and refuses what is just beyond."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.api.json_bodies import MAX_DEPTH, parse
from foldwise.errors import InvalidInputError
from foldwise.services.keys import create_key
from tests.support.in_process import serving_here
from tests.support.keys import with_key
from tests.support.service import problem_of

JSON = {"Content-Type": "application/json"}
FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}
LIMITS = {"max_body_mb": 1, "max_call_values": 599, "max_call_resampling": 2000, "max_run_seconds": 600}
NO_INTERVALS = {"intervals": {"method": "none"}}
WEBHOOKS = {"webhook_hosts": "127.0.0.1:9", "webhook_secret": "whsec_" + "A" * 44}


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    with serving_here({"data_dir": tmp_path_factory.mktemp("limited"), **LIMITS}, workers=1) as api:
        yield api


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body[:9], body[9:]])], ids=["declared", "chunked"])
def test_body_size(limited, send):
    def post(size):
        body = json.dumps({"actual": [1, 2], "predicted": [1, 3], **NO_INTERVALS}).encode().ljust(size)
        return limited.post("/v1/scores/regression", content=send(body), headers=JSON)

    assert post(2**20).status_code == 200
    assert problem_of(post(2**20 + 1), 413)["code"] == "body_too_large"


def test_a_body_is_refused_before_it_is_sent(limited):
    head = b"POST /v1/fits HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", limited.base_url.port)) as connection:
        connection.sendall(head + b"Content-Length: 9000000000\r\nExpect: 100-continue\r\n\r\n")
        assert connection.makefile("rb").readline().startswith(b"HTTP/1.1 413 ")


def test_an_upload_is_no_json_body(limited):
    assert limited.upload(b"x\n" + b"1234567\n" * 2**17)["n_rows"] == 2**17


@pytest.mark.parametrize(("depth", "code"), [(MAX_DEPTH, "invalid_request"), (MAX_DEPTH + 1, "json_too_deep")])
def test_depth(limited, depth, code):
    response = limited.post("/v1/fits", content=b"[" * depth + b"1" + b"]" * depth, headers=JSON)
    assert problem_of(response, 422)["code"] == code


@pytest.mark.parametrize(
    "body",
    [
        '{"seed": 1, "seed": 2}',
        '{"seed": 1, "s\\u0065ed": 1}',
        '{"data": {"columns": {"seed": [1], "seed": [2]}}}',
        '{"data": {"rows": [{"a": "12:30"}, {"seed": 1, "seed": 2}]}}',
    ],
)
def test_a_repeated_name(limited, body):
    problem = problem_of(limited.post("/v1/fits", content=body, headers=JSON), 422)
    assert (problem["code"], "'seed' occurs 2 times" in problem["detail"]) == ("repeated_field", True)


def _write_object(pairs, space):
    text = ",".join(f"{json.dumps(name)}{space}:{value}" for name, (value, _) in pairs)
    return f"{{{text}}}", len(dict(pairs)) < len(pairs) or any(repeats for _, (_, repeats) in pairs)


def _write_array(items):
    return f"[{','.join(text for text, _ in items)}]", any(repeats for _, repeats in items)


def _containers(inner):
    pairs = st.lists(st.tuples(TEXTS, inner), max_size=3)
    return st.lists(inner).map(_write_array) | st.builds(_write_object, pairs, st.sampled_from(["", *" \t\r\n"]))


TEXTS = st.sampled_from(["a", "b", "1:2", ":", '":'])
# Pairs of JSON and whether a name repeats in it.
DOCUMENTS = st.recursive(
    (TEXTS | st.integers()).map(lambda value: (json.dumps(value), False)), _containers, max_leaves=12
)


@given(DOCUMENTS)
def test_every_repeat_is_found_and_nothing_else(document):
    text, repeats = document
    if repeats:
        with pytest.raises(InvalidInputError):
            parse(text.encode())
    else:
        assert parse(text.encode()) == json.loads(text)


def test_values_in_a_scoring_call(limited):
    for task in ("regression", "classification"):
        limited.ok(f"/v1/scores/{task}", actual=[0, 1] * 149, predicted=[1, 0] * 149, **NO_INTERVALS)
        refusal = limited.refused(f"/v1/scores/{task}", actual=[0, 1] * 150, predicted=[1, 0] * 150, **NO_INTERVALS)
        assert (refusal["code"], "600 values" in refusal["detail"]) == ("call_too_large", True)


def test_resampling_in_a_scoring_call(limited):
    # A resample of 40 rows of two classes is 40 / 10 + 2 × 2 steps, and 40 more if their scores are resampled.
    rows, path = {"actual": [0, 1] * 20, "scores": [0.2, 0.6, 0.7, 0.8] * 10}, "/v1/scores/classification"
    limited.ok(path, **rows, intervals={"resamples": 250})
    assert "2,008 steps" in limited.refused(path, **rows, intervals={"resamples": 251})["detail"]
    assert "4,800 steps" in limited.refused(path, **rows, intervals={"resamples": 100, "method": "bootstrap"})["detail"]
    assert limited.refused("/v1/scores/confusion", labels=[0, 1], counts=[[1, 2], [3, 4]])["code"] == "call_too_large"


def test_values_in_a_prediction(limited):
    fit = limited.run("fits", data={"columns": {"x": [1, 2], "y": ["a", "b"]}}, target="y", model={"kind": "baseline"})
    path = f"/v1/models/{fit['result']['model_id']}/predictions"
    # A label and two probabilities a row.
    limited.ok(path, data={"columns": {"x": [1] * 199}})
    stored = {"dataset_id": limited.upload(b"x\n" + b"1\n" * 200)["id"]}
    for data in ({"columns": {"x": [1] * 200}}, {"rows": [{"x": 1}] * 200}, stored):
        assert "reply would hold 600 values" in limited.refused(path, data=data)["detail"]
        assert limited.post(f"{path}/file", json={"data": data}).status_code == 200
    assert limited.refused(f"{path}/file", data={"rows": [{"x": 1, "z": 1}] * 300})["code"] == "call_too_large"


def test_the_time_of_a_run(limited):
    for asked, echoed in ((None, 600), (600, 600), (30, 30)):
        assert limited.ok("/v1/fits", **FIT, timeout_seconds=asked)["request"]["timeout_seconds"] == echoed
    assert limited.refused("/v1/fits", **FIT, timeout_seconds=600.5)["code"] == "timeout_too_long"


def test_webhooks_go_only_to_listed_hosts(limited, tmp_path):
    url = "http://127.0.0.1:9/ended"
    assert limited.refused("/v1/fits", **FIT, webhook_url=url)["code"] == "webhook_host_not_allowed"
    # With no worker, nothing is sent.
    with serving_here({"data_dir": tmp_path, **WEBHOOKS}) as api:
        assert api.ok("/v1/fits", **FIT, webhook_url=url)["request"]["webhook_url"] == url


def test_inline_data_keeps_to_the_floor_of_free_space(tmp_path):
    inline = FIT | {"data": {"columns": {"x": [1, 2], "Species": ["a", "b"]}}}
    with serving_here({"data_dir": tmp_path, "min_free_mb": 2**40}) as api:
        assert problem_of(api.post("/v1/fits", json=inline), 507)["code"] == "insufficient_storage"
        api.ok("/v1/fits", **FIT)


def test_queued_runs_of_a_project(store_settings):
    with (
        serving_here(store_settings | {"max_queued_runs": 3}) as api,
        with_key(api, create_key(api.store, "default")) as busy,
        with_key(api, create_key(api.store, "other")) as other,
        ThreadPoolExecutor(12) as pool,
    ):

        def post(number):
            return busy.post("/v1/fits", json=FIT, headers={"Idempotency-Key": str(number)})

        replies = dict(enumerate(pool.map(post, range(12))))
        accepted = [number for number, reply in replies.items() if reply.status_code == 202]
        assert len(accepted) == 3
        for number in replies.keys() - accepted:
            assert problem_of(replies[number], 429)["code"] == "too_many_queued_runs"
            assert replies[number].headers["Retry-After"].isdigit()
        other.ok("/v1/fits", **FIT)
        run = post(accepted[0]).json()
        assert run == replies[accepted[0]].json()
        busy.ok(f"/v1/runs/{run['id']}/cancel")
        assert [post(12).status_code, post(13).status_code] == [202, 429]
