"""One project's runs do not starve another's."""

from foldwise.services.built_ins import open_project
from foldwise.services.runs import get_run
from foldwise.services.submission import submit
from foldwise.store.queue import Claim
from foldwise.worker.turns import Job, Turns
from foldwise.worker.worker import RUNS_A_PROCESS, running_worker
from tests.support.scripted_service import KIND
from tests.support.service import wait_until


def test_projects_take_turns_and_so_do_their_runs():
    turns = Turns()
    for project, run in ("Aa", "Ab", "Ac", "Bx"):
        claim = Claim(run, project, "fit", 1, 0, {}, {}, [], 0)
        for _ in range(4):
            turns.add(Job(claim, bool))

    def one_at_a_time():
        turns.running.clear()
        return turns.take().claim.run_id

    assert "".join(one_at_a_time() for _ in range(6)) == "axbxcx"
    stuck = turns.take()
    assert stuck.claim.project_id == "A"
    assert turns.take(only_if_shut_out=True) is None


def test_a_short_run_passes_endless_ones_that_fill_the_worker(store, project, tmp_path):
    def start(owner, **fields):
        request = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}, **fields}
        return submit(owner, KIND, KIND.request_type.model_validate(request), None)

    def statuses():
        return [get_run(project, run_id).status for run_id in endless]

    (tmp_path / "hold-0").touch()
    endless, other = (
        [start(project, name=str(tmp_path)) for _ in range(RUNS_A_PROCESS + 1)],
        open_project(store, "other"),
    )
    full = ["running"] * RUNS_A_PROCESS + ["queued"]
    with running_worker(store, store.settings, 1, {KIND.name: KIND}):
        wait_until(lambda: statuses() == full and (tmp_path / "started").exists(), "the worker to be full")
        short = start(other)
        wait_until(lambda: get_run(other, short).status == "succeeded", "the short run")
        assert statuses() == full
    assert len((tmp_path / "started").read_text().splitlines()) == 1
