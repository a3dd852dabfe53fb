"""A store that the first release wrote opens whole, and answers as it did then."""

import json
from contextlib import closing
from typing import get_args

from sqlalchemy import select

from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.runs import ReportFormat
from foldwise.store.tables import runs as runs_table
from tests.support.in_process import serving_here
from tests.support.kept_stores import assert_still_holds, restore
from tests.support.keys import with_key
from tests.support.queueing import attempt_next

MODELS = {"baseline", "linear", "logistic", "tree", "random_forest", "gradient_boosting"}
KINDS = {"evaluation", "comparison", "fit", "cross_validation", "bootstrap", "tuning", "selection", "diagnosis"}


def test_it_opens_whole_at_head(store_settings):
    folder = store_settings["data_dir"]
    restore(folder, store_settings["database_url"], "first_release", "0004")
    replies = json.loads((folder / "replies.json").read_text())
    runs = {reply["id"]: reply for *_, reply in replies if "attempts" in reply}
    verdicts = {run_id: (run["result"] or {}).get("verdict") for run_id, run in runs.items()}
    assert {run["kind"] for run in runs.values()} == KINDS <= set(RUN_KINDS)
    assert {reply["spec"]["kind"] for *_, reply in replies if "spec" in reply} == MODELS
    assert set(verdicts.values()) > {"pass", "fail", "inconclusive", None}

    with serving_here(store_settings) as service, closing(with_key(service, (folder / "key").read_text())) as api:
        assert service.get("/v1/runs").status_code == 401
        # Before any run has been read, so these are the migration's.
        for verdict in filter(None, set(verdicts.values())):
            found = api.get("/v1/runs", params={"verdict": verdict}).json()["items"]
            assert {run["id"] for run in found} == {run_id for run_id in runs if verdicts[run_id] == verdict}
        listed = {run["id"]: run for run in api.get("/v1/runs").json()["items"]}
        assert {run_id: run["verdict"] for run_id, run in listed.items()} == verdicts
        assert all(bool(run["headline"]) == (run["status"] == "succeeded") for run in listed.values())
        with service.store.database.read() as connection:
            stored = dict(connection.execute(select(runs_table.c.id, runs_table.c.headline)).all())
        assert stored == {run_id: run["headline"] for run_id, run in listed.items()}

        for method, path, body, then in replies:
            assert_still_holds(then, api.request(method, path, json=body).raise_for_status().json(), path)
        check_reports(api, listed, draws=not store_settings["database_url"])

        attempt_next(service.store)
        assert api.ended(next(run["id"] for run in runs.values() if run["status"] == "queued"))["status"] == "succeeded"


def check_reports(api, listed, draws):
    """Plots are slow to draw, so HTML is asked for on one database, and of one run of each kind."""
    (study,) = api.get("/v1/studies").json()["items"]
    drawn = {run["kind"]: run["id"] for run in listed.values() if run["headline"] and draws}.values()
    for format_ in get_args(ReportFormat):
        assert "is 0.25" in api.get(f"/v1/studies/{study['id']}/report", params={"format": format_}).text
        for run_id in drawn if format_ == "html" else listed:
            report = api.get(f"/v1/runs/{run_id}/report", params={"format": format_}).raise_for_status().text
            if format_ == "text":
                assert (listed[run_id]["headline"] or "so it has no result") in report
                assert report.startswith((listed[run_id]["verdict"] or "").upper())
    # Today's rule would call it inconclusive.
    (failed,) = (run for run in listed.values() if run["name"] == "worse, within reach of the margin")
    assert (failed["verdict"], failed["headline"][-12:]) == ("fail", "so it fails.")
    assert "today's rule" in api.get(f"/v1/runs/{failed['id']}/report?format=text").text
