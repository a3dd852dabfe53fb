"""What is too costly for the API process is answered by a call process: alike, within caps, and only while wanted."""

import json
import math
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from foldwise.api.calls import Calls
from foldwise.processes import allowance, supervisor
from foldwise.processes.supervisor import Child
from tests.support.in_process import serving_here
from tests.support.scripts import wait_until_gone
from tests.support.service import problem_of, wait_until

SCORES = "/v1/scores/classification"
FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}
SMALL = {"actual": [0, 1, 1, 0], "scores": [0.1, 0.7, 0.4, 0.5]}
# It takes minutes.
ENDLESS = {
    "actual": [0, 1] * 90_000,
    "scores": list(range(180_000)),
    "intervals": {"method": "bootstrap", "resamples": 10_000},
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    settings = {"data_dir": tmp_path_factory.mktemp("calls"), "call_processes": 1, "max_waiting_calls": 0}
    with serving_here(settings | {"max_columns": 20, "max_unpacked_mb": 50}, workers=1) as api:
        yield api


@pytest.fixture
def handed_over(monkeypatch):
    """The paths of the requests that went to a call process."""
    paths, carry_out = [], Calls._carry_out

    def noting(self, call, unwanted):
        paths.append(call.scope["path"])
        return carry_out(self, call, unwanted)

    monkeypatch.setattr(Calls, "_carry_out", noting)
    return paths


@pytest.fixture
def busy(monkeypatch):
    """The children that were given work."""
    processes, working = [], Child.working
    monkeypatch.setattr(Child, "working", lambda self, caps: (processes.append(self._handle), working(self, caps))[1])
    return processes


def files_of(api):
    return sorted(path for path in api.store.scratch.parent.glob("[bs]*/**/*") if path.is_file())


@contextmanager
def posting(api, path, body):
    content = json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", api.base_url.port)) as connection:
        connection.sendall(f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content)
        yield


def test_small_requests_need_no_call_process_and_are_answered_alike_by_one(service, handed_over, monkeypatch):
    fit = service.run("fits", **FIT)
    model = f"/v1/models/{fit['result']['model_id']}"
    requests = [
        ("POST", SCORES, SMALL),
        ("POST", SCORES, SMALL | {"scores": ["0.1"], "seeed": 1}),
        ("POST", "/v1/fits", FIT | {"target": "Specis"}),
        ("POST", f"{model}/predictions", {"data": FIT["data"]}),
        ("POST", f"{model}/predictions/file?format=csv", {"data": FIT["data"]}),
        *(("GET", path, None) for path in (f"{model}/tree", "/v1/datasets", "/v1/datasets/iris/file", "/v1/runs")),
        *(("GET", path.format(fit["id"]), None) for path in ("/v1/fits/{}", "/v1/runs/{}/report", "/runs/{}")),
    ]

    def replies():
        sent = [
            service.request(method, path, json=body, headers={"X-Request-ID": "x"}) for method, path, body in requests
        ]
        return [(reply.status_code, {**reply.headers, "date": ""}, reply.content) for reply in sent]

    here = replies()
    assert handed_over == []
    monkeypatch.setattr(allowance, "MOST_SECONDS", -1)
    assert replies() == here
    assert len(handed_over) == len(requests)


def test_a_run_is_submitted_once_and_waited_for(service, handed_over, monkeypatch):
    monkeypatch.setattr(allowance, "MOST_SECONDS", -1)
    reply = service.post("/v1/fits", json=FIT | {"tags": ["once"]}, headers={"Prefer": "wait=60"})
    assert (reply.status_code, reply.json()["status"], handed_over[0]) == (201, "succeeded", "/v1/fits")
    assert service.get(reply.headers["Location"]).content == reply.content
    assert len(service.get("/v1/runs?tag=once").json()["items"]) == 1
    assert not [name for name in service.post("/v1/fits", json=FIT).headers if name.startswith("foldwise")]
    for run in service.get("/v1/runs").json()["items"]:
        service.ended(run["id"])


def test_large_bodies_and_replies_cross_as_files(service, handed_over):
    content = b"text\n" + (b"x" * 99_999 + b"\n") * 400
    dataset, before = service.upload(content), files_of(service)
    reply = service.get(f"/v1/datasets/{dataset['id']}/file")
    assert (reply.content == content, reply.headers["content-length"]) == (True, str(len(content)))
    body = {"actual": [1.0, 2.0] * 200_000, "predicted": [1.5, 2.0] * 200_000, "intervals": {"method": "none"}}
    assert service.ok("/v1/scores/regression", **body)["metrics"]["mae"]["value"] == 0.25
    assert (len(handed_over), files_of(service)) == (2, before)


def test_a_copy_is_limited_in_bytes(service):
    dataset = service.upload(b"text,y\n" + (b"x" * 30_000 + b",rare\n") * 8 + b"a,usual\n" * 2000)
    before, path = files_of(service), f"/v1/datasets/{dataset['id']}/rebalanced"
    for kind in ("oversample", "smote"):
        refusal = service.refused(path, target="y", rebalance={"kind": kind})
        assert refusal["code"] == "run_too_large"
        assert f"{math.ceil(2000 * 30_042 / 2**20)} MB" in refusal["detail"]
    assert files_of(service) == before
    assert service.ok(path, target="y", rebalance={"kind": "oversample", "ratio": 0.5})["n_rows"] == 3000


def test_inline_columns_have_the_limit_of_a_file(service):
    for data in ({"columns": {f"c{n}": [1, 2] for n in range(21)}}, {"rows": [{f"c{n}": 1} for n in range(21)]}):
        assert service.refused("/v1/fits", **FIT | {"data": data})["code"] == "too_many_columns"


def test_a_full_disk_refuses_a_copy_and_a_large_reply(tmp_path):
    with serving_here({"data_dir": tmp_path}) as api:
        dataset = api.upload(b"text\n" + (b"x" * 99_999 + b"\n") * 400)
        vars(api.store.settings)["min_free_mb"] = 2**40
        for reply in (api.post("/v1/datasets/iris/partitions", json={}), api.get(f"/v1/datasets/{dataset['id']}/file")):
            assert problem_of(reply, 507)["code"] == "insufficient_storage"


def test_a_full_line_refuses_and_a_hang_up_kills(service, busy):
    before = files_of(service)
    with posting(service, SCORES, ENDLESS):
        wait_until(lambda: busy, "the call to begin")
        refusal = service.post(SCORES, json=ENDLESS)
        assert (problem_of(refusal, 429)["code"], refusal.headers["Retry-After"]) == ("too_many_calls", "5")
        service.ok(SCORES, **SMALL)
    wait_until_gone(busy)
    wait_until(lambda: 'status="400"' in service.get("/metrics").text, "its end")
    assert files_of(service) == before


def test_the_cap_on_time(service, monkeypatch):
    monkeypatch.setitem(vars(service.store.settings), "call_seconds", 0.1)
    refusal = service.refused(SCORES, **ENDLESS)
    assert (refusal["code"], "FOLDWISE_CALL_SECONDS" in refusal["detail"]) == ("call_too_large", True)


def test_a_stopped_call_process_is_a_503(service, busy, monkeypatch):
    monkeypatch.setattr(supervisor, "STOPPED_SECONDS", 0.2)
    with ThreadPoolExecutor(1) as pool:
        reply = pool.submit(service.post, SCORES, json=ENDLESS)
        wait_until(lambda: busy, "the call to begin")[0].suspend()
    assert (problem_of(reply.result(), 503)["code"], reply.result().headers["Retry-After"]) == ("call_interrupted", "1")
