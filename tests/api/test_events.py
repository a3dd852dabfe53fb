"""A run's server-sent events. The test stands in for the worker, so that it decides when the run moves."""

import json
from contextlib import contextmanager

import pytest
from sqlalchemy import update

from foldwise.services.keys import create_key, revoke_key
from foldwise.store.tables import runs
from tests.support.in_process import serving_here
from tests.support.keys import with_key

FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}


@pytest.fixture
def idle(store_settings):
    with serving_here(store_settings) as api:
        yield api


@contextmanager
def events_of(api, run_id):
    def read(lines):
        fields = {}
        for line in lines:
            if line:
                name, _, value = line.partition(": ")
                fields[name] = json.loads(value) if name == "data" else value
            else:
                yield fields
                fields = {}

    with api.stream("GET", f"/v1/runs/{run_id}/events") as response:
        assert response.headers["Content-Type"].startswith("text/event-stream")
        yield read(response.iter_lines())


def state(run_id, status, done=0, total=0):
    return {"id": run_id, "status": status, "progress": {"done": done, "total": total}}


def advance(store, run_id, done):
    with store.database.write() as connection:
        moved = update(runs).where(runs.c.id == run_id).values(status="running", progress_done=done, progress_total=9)
        connection.execute(moved)


def test_each_change_is_one_event_while_the_key_lasts(idle):
    key = create_key(idle.store, "default")
    with with_key(idle, key) as api:
        run_id = api.ok("/v1/fits", **FIT)["id"]
        with events_of(api, run_id) as events:
            assert next(events) == {"event": "progress", "data": state(run_id, "queued")}
            for done in (0, 4):
                advance(idle.store, run_id, done)
                assert next(events) == {"event": "progress", "data": state(run_id, "running", done, 9)}
            api.ok(f"/v1/runs/{run_id}/cancel")
            assert list(events) == [{"event": "end", "id": "end", "data": state(run_id, "cancelled", 4, 9)}]

        run_id = api.ok("/v1/fits", **FIT)["id"]
        with events_of(api, run_id) as events:
            next(events)
            revoke_key(idle.store, key)
            advance(idle.store, run_id, 1)
            assert list(events) == []


def test_a_quiet_stream_is_kept_alive(tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.api.following.KEEP_ALIVE_SECONDS", 0.05)
    with serving_here({"data_dir": tmp_path}) as api, events_of(api, api.ok("/v1/fits", **FIT)["id"]) as events:
        assert {"": "keep-alive"} in [next(events), next(events)]


def test_a_real_run_to_its_end(api):
    run_id = api.ok("/v1/cross-validations", **FIT)["id"]
    with events_of(api, run_id) as events:
        *before, last = (event for event in events if "event" in event)
    assert {event["event"] for event in before} <= {"progress"}
    assert last["data"] == state(run_id, "succeeded", **api.get(f"/v1/runs/{run_id}").json()["progress"])
    with events_of(api, run_id) as events:
        assert list(events) == [last]
    assert api.get(f"/v1/runs/{run_id}/events", headers={"Last-Event-ID": last["id"]}).status_code == 204
