"""Whatever happens to its processes, a run ends as an undisturbed one does, and repeats no saved task."""

import os
import signal

import pytest

from tests.support.scripts import SCRIPTED, ScriptedRun, descendants, wait_until_gone, working
from tests.support.service import serving, wait_until

SHORT_LEASE = {"lease_seconds": 2}
TASK_2_TWICE = [0, 1, 2, 2, 3, 4]


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """The fault test does the like on both databases, but cannot tell which tasks were repeated."""
    return {"data_dir": tmp_path_factory.mktemp("data")}


@pytest.fixture(scope="module")
def lone_api(settings):
    with serving(settings, workers=0) as api:
        yield api


def held_at_task_2(api, folder):
    """With one task process, tasks 0 and 1 are then saved and 3 has not started."""
    run = ScriptedRun(api, folder, "hold-2")
    run.reach(2)
    run.process_of(2)
    return run


def kill(process):
    children = descendants(process)
    assert len(children) >= 3, "the resource tracker, the forkserver and a task process"
    process.popen.kill()
    wait_until_gone(children)


def test_a_killed_worker_is_taken_over(settings, lone_api, tmp_path, assert_undisturbed):
    with working(settings | SHORT_LEASE) as worker:
        run = held_at_task_2(lone_api, tmp_path)
        kill(worker)
    wait_until(lambda: lone_api.get("/readyz").status_code == 503, "the worker to be missed")
    run.withdraw("hold-2")
    with working(settings):
        assert_undisturbed(run, attempts=2)
        assert lone_api.get("/readyz").status_code == 200
    assert run.started() == TASK_2_TWICE


def test_signals_to_the_whole_group_cost_no_attempt(settings, lone_api, tmp_path):
    run = ScriptedRun(lone_api, tmp_path, "hold-2")
    with serving(settings, workers=1, command=SCRIPTED, start_new_session=True) as api:
        wait_until(lambda: len(descendants(api.process)) >= 2, "the forkserver")
        # The children get it first here, even while they start, as they may when it goes to the group.
        for child in descendants(api.process):
            child.terminate()
        run.process_of(2)
        children = descendants(api.process)
        os.killpg(api.process.popen.pid, signal.SIGINT)
        assert api.process.popen.wait(60) == 0
        wait_until_gone(children)
        assert "Traceback" not in api.process.log
    given_back = run.get()
    assert (given_back["status"], given_back["attempts"], given_back["progress"]["done"]) == ("queued", 0, 2)
    assert run.started() == [0, 1, 2]
    lone_api.ok(f"/v1/runs/{run.id}/cancel")
