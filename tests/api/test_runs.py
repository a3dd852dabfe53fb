"""A run over HTTP: waiting, repeating, listing, cancelling and deleting."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from tests.support.service import codes, problem_of, serving

COLUMNS = {"x": [1.5, 2.5, 4.0, 7.0], "y": [0.5, 1.5, 1.0, 3.5]}
FIT = {"data": {"columns": COLUMNS}, "target": "y", "model": {"kind": "linear"}}
CSV = b"x,y\n1.5,0.5\n2.5,1.5\n4,1\n7,3.5\n"


@pytest.fixture
def tag():
    """Tells a test's runs from the others on the shared service."""
    return uuid.uuid4().hex


def listed(api, **query):
    return [run["id"] for run in api.get("/v1/runs", params=query).json()["items"]]


def at_once(call, times):
    with ThreadPoolExecutor(times) as pool:
        return list(pool.map(call, range(times)))


def test_a_post_answers_202_unless_it_waited_for_the_end(each_api):
    plain = each_api.post("/v1/fits", json=FIT)
    assert (plain.status_code, plain.headers["Location"]) == (202, f"/v1/fits/{plain.json()['id']}")
    each_api.ended(plain.json()["id"])
    waited = each_api.post("/v1/fits", json=FIT, headers=[("Prefer", "respond-async"), ("Prefer", "wait=600")])
    assert (waited.status_code, waited.json()["status"]) == (201, "succeeded")
    assert each_api.get(waited.headers["Location"]).json() == waited.json()
    elsewhere = problem_of(each_api.get(f"/v1/evaluations/{waited.json()['id']}"), 404)
    assert waited.headers["Location"] in elsewhere["detail"]


def test_a_run_that_stays_queued(store_settings):
    with serving(store_settings) as api:
        model_id = api.run("fits", **FIT)["result"]["model_id"]
    with serving(store_settings, workers=0) as api, ThreadPoolExecutor() as pool:
        assert "No worker" in problem_of(api.get("/readyz"), 503)["detail"]
        request = {"data": FIT["data"], "target": "y", "model_id": model_id}
        response = api.post("/v1/evaluations", json=request, headers={"Prefer": "wait=0.1"})
        run = response.json()
        assert (response.status_code, run["status"], run["attempts"]) == (202, "queued", 0)
        path = f"/v1/runs/{run['id']}"
        waiting = pool.submit(api.get, path, headers={"Prefer": "wait=60"})
        needed = {
            path: "run_unfinished",
            f"/v1/datasets/{run['request']['data']['dataset_id']}": "dataset_in_use",
            f"/v1/models/{model_id}": "model_in_use",
        }
        assert {path: problem_of(api.delete(path), 409)["code"] for path in needed} == needed
        assert problem_of(api.get(f"{path}/predictions"), 409)["code"] == "run_unfinished"

        cancelled = api.ok(f"{path}/cancel")
        assert (cancelled["status"], cancelled["started_at"]) == ("cancelled", None)
        assert waiting.result().json() == api.ok(f"{path}/cancel") == cancelled
        assert problem_of(api.get(f"{path}/predictions"), 409)["code"] == "run_without_result"
        assert [api.delete(path).status_code for path in needed] == [204] * 3


def test_a_run_that_has_ended_is_deleted_but_not_cancelled(each_api):
    run = each_api.run("fits", **FIT)
    path = f"/v1/runs/{run['id']}"
    assert problem_of(each_api.post(f"{path}/cancel"), 409)["code"] == "run_finished"
    assert [row["actual"] for row in each_api.get(f"{path}/predictions").json()["items"]] == COLUMNS["y"]
    assert problem_of(each_api.get(f"{path}/folds"), 404)["code"] == "file_not_found"
    assert [each_api.delete(path).status_code, each_api.get(path).status_code] == [204, 404]
    assert each_api.get(f"/v1/models/{run['result']['model_id']}").status_code == 200
    assert problem_of(each_api.delete("/v1/datasets/iris"), 409)["code"] == "built_in_dataset"


def test_concurrent_repeats_make_one_run_and_one_dataset(each_api, tag):
    def post(body, collection="fits"):
        return each_api.post(f"/v1/{collection}", json=body | {"tags": [tag]}, headers={"Idempotency-Key": tag})

    (newest,) = each_api.get("/v1/datasets?limit=1").json()["items"]
    (run_id,) = set(at_once(lambda _: post(FIT).json()["id"], 8))
    assert listed(each_api, tag=tag) == [run_id]
    assert each_api.get("/v1/datasets?limit=2").json()["items"][1]["id"] == newest["id"]
    assert post(dict(reversed(FIT.items())) | {"seed": 0}).json()["id"] == run_id
    for other in (post(FIT | {"seed": 1}), post(FIT, "cross-validations")):
        assert problem_of(other, 422)["code"] == "idempotency_key_reused"

    each_api.ended(run_id)
    each_api.delete(f"/v1/runs/{run_id}")
    assert post(FIT).json()["id"] != run_id


def test_a_refused_request_does_not_use_up_its_key(each_api, tag):
    replies = [each_api.post("/v1/fits", json=FIT | {"target": t}, headers={"Idempotency-Key": tag}) for t in "zy"]
    assert [reply.status_code for reply in replies] == [422, 202]


def test_concurrent_repeats_of_an_upload(each_api, tag):
    def post(content):
        return each_api.post("/v1/datasets/raw", content=content, headers={"Idempotency-Key": tag})

    assert len(set(at_once(lambda _: post(CSV).json()["id"], 6))) == 1
    assert problem_of(post(CSV + b"8,4\n"), 422)["code"] == "idempotency_key_reused"


def test_filters(each_api, tag):
    fit = each_api.run("fits", **FIT, tags=[tag, "first", tag])
    model_id, dataset_id = fit["result"]["model_id"], fit["request"]["data"]["dataset_id"]
    evaluation = each_api.run("evaluations", data=FIT["data"], target="y", model_id=model_id, tags=[tag])
    first, second, created = fit["id"], evaluation["id"], datetime.fromisoformat(fit["created_at"])
    in_india = created.astimezone(timezone(timedelta(hours=5.5))).isoformat()
    for query, expected in [
        ({}, [second, first]),
        ({"kind": "fit"}, [first]),
        ({"status": "succeeded"}, [second, first]),
        ({"status": "failed"}, []),
        ({"dataset_id": dataset_id}, [first]),
        ({"model_id": model_id}, [second, first]),
        ({"created_after": fit["created_at"]}, [second]),
        ({"created_after": created.replace(tzinfo=None).isoformat()}, [second]),
        ({"created_after": in_india}, [second]),
        ({"created_after": in_india.replace("+", " ")}, [second]),
        ({"created_after": "0001-01-01"}, [second, first]),
        ({"created_after": "9999-12-31T23:59:59Z"}, []),
    ]:
        assert listed(each_api, tag=tag, **query) == expected, query
    assert "result" not in each_api.get("/v1/runs?limit=1").json()["items"][0]


def test_pages_do_not_shift_when_runs_come_and_go(each_api, tag):
    ids = [each_api.run("fits", **FIT, tags=[tag])["id"] for _ in range(4)][::-1]
    first = each_api.get("/v1/runs", params={"tag": tag, "limit": 2}).json()
    each_api.delete(f"/v1/runs/{ids[1]}")
    each_api.run("fits", **FIT, tags=[tag])
    second = each_api.get("/v1/runs", params={"tag": tag, "limit": 2, "cursor": first["next_cursor"]}).json()
    assert [run["id"] for run in first["items"] + second["items"]] == ids
    assert second["next_cursor"] is None


def test_a_sealed_dataset_refuses_training_and_counts_evaluations(each_api):
    data = {"dataset_id": each_api.upload(CSV, sealed=True)["id"]}
    for collection in ("fits", "cross-validations"):
        assert each_api.refused(f"/v1/{collection}", **FIT | {"data": data})["code"] == "sealed_dataset"
    runs = at_once(lambda _: each_api.run("evaluations", data=data, target="y", predicted="x"), 4)
    assert sorted("test_set_reused" in codes(run) for run in runs) == [False, True, True, True]
    assert each_api.get(f"/v1/datasets/{data['dataset_id']}").json()["times_evaluated"] == 4


def test_more_waiting_clients_than_the_service_has_threads(each_api, tag):
    runs = at_once(lambda _: each_api.run("fits", **FIT, tags=[tag]), 60)
    assert sorted(listed(each_api, tag=tag)) == sorted(run["id"] for run in runs)
    assert {run["attempts"] for run in runs} == {1}
    assert each_api.get("/readyz").status_code == 200
