"""How a run ends on a worker that lives on: failures, retries and cancelling. One task process serves all."""

from contextlib import closing

import pytest

from foldwise.settings import Settings
from foldwise.store import checkpoints
from foldwise.store.store import Store
from tests.support.scripts import SCRIPTED, TASKS, ScriptedRun, wait_until_gone
from tests.support.service import serving, wait_until


@pytest.fixture(scope="module")
def service(settings):
    with serving(settings | {"task_memory_mb": 900}, workers=1, command=SCRIPTED) as api:
        yield api


@pytest.fixture(scope="module")
def saved(settings):
    """How many checkpoints a run has: in rows, and in blobs."""

    def count(run):
        with store.database.read() as connection:
            return len(checkpoints.get_all(connection, run.id)), len(list(store.blobs.folder.rglob(f"{run.id}*task*")))

    with closing(Store.open(Settings(**settings))) as store:
        yield count


def test_progress_is_shown_and_checkpoints_go_at_the_end(service, saved, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path, "hold-3")
    midway = run.reach(3)
    assert (midway["status"], midway["progress"]["total"], midway["result"]) == ("running", 5, None)
    assert saved(run) == (3, 3)
    run.withdraw("hold-3")
    assert_undisturbed(run, attempts=1)
    assert run.get()["progress"] == {"done": 5, "total": 5}
    assert run.started() == TASKS
    wait_until(lambda: saved(run) == (0, 0), "the checkpoints to go")


def test_a_killed_task_process_is_replaced(service, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path, "hold-3")
    run.process_of(3).kill()
    run.withdraw("hold-3")
    assert_undisturbed(run, attempts=2)
    assert run.started() == [0, 1, 2, 3, 3, 4]


def test_a_process_killed_while_idle_costs_nothing(service, tmp_path, assert_undisturbed):
    first = ScriptedRun(service, tmp_path / "first")
    first.ended()
    process = first.process_of(4)
    process.kill()
    wait_until_gone([process])
    assert_undisturbed(ScriptedRun(service, tmp_path / "second"), attempts=1)


@pytest.mark.parametrize(
    ("orders", "code", "attempts"),
    [(["raise-3"], "internal_error", 1), (["hog-3", "hold-3"], "out_of_memory", 1), (["die-3"], "worker_lost", 4)],
)
def test_only_a_lost_process_is_retried(service, saved, tmp_path, orders, code, attempts):
    run = ScriptedRun(service, tmp_path, *orders)
    ended = run.ended()
    assert (ended["status"], ended["error"]["code"], ended["result"]) == ("failed", code, None)
    assert (ended["attempts"], run.started()) == (attempts, [0, 1, 2] + [3] * attempts)
    wait_until(lambda: saved(run) == (0, 0), "the checkpoints to go")


def test_a_timeout_fails_the_run_and_frees_its_process(service, tmp_path, assert_undisturbed):
    ended = ScriptedRun(service, tmp_path / "slow", "hold-0", timeout_seconds=0.5).ended()
    assert (ended["status"], ended["error"]["code"], ended["attempts"]) == ("failed", "run_timed_out", 1)
    assert_undisturbed(ScriptedRun(service, tmp_path / "next"), attempts=1)


def test_cancelling_kills_the_task_and_frees_its_process(service, saved, tmp_path, assert_undisturbed):
    run = ScriptedRun(service, tmp_path / "cancelled", "hold-2")
    run.reach(2)
    process, waiting = run.process_of(2), ScriptedRun(service, tmp_path / "waiting")
    assert service.ok(f"/v1/runs/{run.id}/cancel")["status"] == "cancelled"
    wait_until_gone([process])
    assert_undisturbed(waiting, attempts=1)
    assert (run.get()["status"], run.started(), saved(run)) == ("cancelled", [0, 1, 2], (0, 0))


def test_a_store_that_keeps_failing_ends_the_run(service, settings, tmp_path):
    run = ScriptedRun(service, tmp_path, "hold-1")
    run.reach(1)
    folder = next(settings["data_dir"].glob("blobs/*/runs"))
    folder.rename(tmp_path / "aside")
    folder.touch()
    try:
        run.withdraw("hold-1")
        ended = run.ended()
    finally:
        folder.unlink()
        (tmp_path / "aside").rename(folder)
    assert (ended["status"], ended["error"]["code"], ended["attempts"]) == ("failed", "store_unavailable", 4)
