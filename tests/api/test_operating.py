"""What an operator relies on: metrics, the log, a clean stop, and recovery from a store that fails."""

import json
import resource
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy.exc import OperationalError
from structlog.contextvars import merge_contextvars
from structlog.testing import capture_logs

from foldwise.api.errors import answer
from tests.support.in_process import serving_here
from tests.support.postgres import Postgres, find_binaries
from tests.support.service import problem_of, serving, wait_until

FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}


def scrape(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(s.name, *(s.labels[name] for name in sorted(s.labels))): s.value for f in families for s in f.samples}


def test_metrics(store_settings):
    with serving_here(store_settings) as api:
        assert scrape(api)["foldwise_oldest_queued_seconds",] == 0
        ids = [api.ok("/v1/fits", **FIT)["id"] for _ in range(3)]
        api.ok(f"/v1/runs/{ids[0]}/cancel")
        for run_id in ids:
            api.get(f"/v1/runs/{run_id}")
            api.request("SEARCH", f"/{run_id}")
        found = scrape(api)
    assert found["foldwise_http_requests_total", "GET", "/v1/runs/{id}", "200"] == 3
    assert found["foldwise_http_requests_total", "other", "other", "404"] == 3
    assert found["foldwise_http_request_duration_seconds_count", "POST", "/v1/fits"] == 3
    assert (found["foldwise_runs", "fit", "queued"], found["foldwise_runs", "fit", "running"]) == (2, 0)
    assert (found["foldwise_database_up",], found["foldwise_worker_up",]) == (1, 0)
    assert 0 < found["foldwise_oldest_queued_seconds",] < 600
    assert not any(run_id in str(found) for run_id in ids)


def test_the_log_and_a_stop_with_callers_waiting(tmp_path):
    with serving({"data_dir": tmp_path}, workers=0) as api, ThreadPoolExecutor() as pool:
        named = api.get("/v1/runs?tag=private", headers={"X-Request-ID": "mine-1", "Authorization": "Bearer secret"})
        unnamed = api.get("/nothing", headers={"X-Request-ID": "no good"})
        waiting = pool.submit(api.post, "/v1/fits", json=FIT, headers={"Prefer": "wait=60"})
        (run,) = wait_until(lambda: api.get("/v1/runs").json()["items"], "the run")
        with api.stream("GET", f"/v1/runs/{run['id']}/events") as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: progress"
            assert api.process.stop() == 0
            # Reading raises if the stream was cut off.
            assert "event: end" not in list(lines)
        assert (waiting.result().status_code, waiting.result().json()["id"]) == (202, run["id"])

    entries = [json.loads(line) for line in api.process.log.splitlines()]
    assert {entry["level"] for entry in entries} == {"info"}
    by_id = {entry.get("request_id"): entry for entry in entries}
    assert (named.headers["X-Request-ID"], by_id["mine-1"]["path"]) == ("mine-1", "/v1/runs")
    assert by_id[unnamed.headers["X-Request-ID"]]["status"] == 404
    assert by_id[waiting.result().headers["X-Request-ID"]]["location"].endswith(run["id"])
    assert not any(text in api.process.log for text in ("private", "secret", "no good"))


def test_a_fault_is_a_500_with_the_request_id(tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.services.runs.list_runs", lambda *_: 1 / 0)
    with serving_here({"data_dir": tmp_path}) as api, capture_logs(processors=[merge_contextvars]) as entries:
        response = api.get("/v1/runs", headers={"X-Request-ID": "mine"})
    (fault,) = (entry for entry in entries if entry["log_level"] == "error")
    assert (fault["request_id"], type(fault["exc_info"])) == ("mine", ZeroDivisionError)
    assert (problem_of(response, 500)["code"], response.headers["X-Request-ID"]) == ("internal_error", "mine")


@pytest.mark.skipif(find_binaries() is None, reason="needs PostgreSQL's server binaries (initdb and pg_ctl)")
def test_a_database_that_goes_away_and_comes_back(tmp_path, request):
    # A server of its own, since other tests' services are using the shared one.
    server = Postgres(find_binaries())
    server.start()
    request.addfinalizer(server.remove)
    settings = {"data_dir": tmp_path, "database_url": server.new_database()}
    with serving_here(settings) as api, ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.post, "/v1/fits", json=FIT, headers={"Prefer": "wait=3"})
        (run,) = wait_until(lambda: api.get("/v1/runs").json()["items"], "the run")
        server.stop()
        try:
            assert (waiting.result().status_code, waiting.result().json()["id"]) == (202, run["id"])
            for response in (api.get("/v1/runs"), api.post("/v1/fits", json=FIT)):
                assert problem_of(response, 503)["code"] == "database_unavailable"
                assert response.headers["Retry-After"] == "1"
            assert "database" in problem_of(api.get("/readyz"), 503)["detail"]
            assert (api.get("/healthz").status_code, scrape(api)["foldwise_database_up",]) == (200, 0)
            api.ok("/v1/scores/regression", actual=[1, 2], predicted=[1, 3])
        finally:
            server.start()
        assert [found["id"] for found in api.get("/v1/runs").json()["items"]] == [run["id"]]
        api.ok("/v1/fits", **FIT)


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux, to limit another process's files")
def test_a_disk_that_fills_up_and_is_emptied(tmp_path):
    inline = FIT | {"data": {"columns": {"x": [1, 2], "Species": ["a", "b"]}}}
    with serving({"data_dir": tmp_path}, workers=0) as api:

        def store_things():
            return [
                api.post("/v1/datasets/raw", content=b"x\n1\n"),
                api.post("/v1/datasets", files={"file": b"x\n" + b"1\n" * 2**20}),
                api.post("/v1/fits", json=inline),
                api.post("/v1/fits", json=FIT),
            ]

        # From now on no file can grow, the log included.
        process = psutil.Process(api.process.popen.pid)
        before = process.rlimit(resource.RLIMIT_FSIZE)
        process.rlimit(resource.RLIMIT_FSIZE, (0, before[1]))
        replies = store_things()
        assert {reply.headers["Content-Type"] for reply in replies} == {"application/problem+json"}
        assert {reply.status_code for reply in replies} <= {503, 507}
        assert problem_of(replies[0], 507)["code"] == "insufficient_storage"
        assert api.get("/v1/runs").json()["items"] == []
        process.rlimit(resource.RLIMIT_FSIZE, before)
        assert [reply.status_code for reply in store_things()] == [201, 201, 202, 202]


def test_sqlite_that_is_full():
    connection = sqlite3.connect(":memory:")
    connection.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError) as full:
        connection.execute("CREATE TABLE t (x)")
    assert answer(OperationalError(None, None, full.value)).status_code == 507
