"""Whatever happens to its processes, a run ends as an undisturbed one does, and repeats no saved task."""

import os
import signal
import sqlite3
from contextlib import closing

import psutil
from filelock import FileLock, Timeout
from sqlalchemy import update

from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.store.tables import checkpoints
from tests.support.scripts import SCRIPTED, TASKS, ScriptedRun, descendants, wait_until_gone, working
from tests.support.service import serving, wait_until

SHORT_LEASE = {"lease_seconds": 2}
TASK_2_TWICE = [0, 1, 2, 2, 3, 4]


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
    with working(settings, workers=2):
        assert_undisturbed(run, attempts=2)
        assert lone_api.get("/readyz").status_code == 200
    assert run.started() == TASK_2_TWICE


def test_a_killed_service_resumes(store_settings, tmp_path, assert_undisturbed):
    with serving(store_settings | SHORT_LEASE, workers=1, command=SCRIPTED) as api:
        run = held_at_task_2(api, tmp_path)
        kill(api.process)
    run.withdraw("hold-2")
    with serving(store_settings, workers=1, command=SCRIPTED) as run.api:
        assert_undisturbed(run, attempts=2)
    assert run.started() == TASK_2_TWICE


def test_signals_to_the_whole_group_cost_no_attempt(settings, lone_api, tmp_path, assert_undisturbed):
    run = ScriptedRun(lone_api, tmp_path, "hold-2")
    for times, number in enumerate((signal.SIGINT, signal.SIGTERM), start=1):
        with serving(settings, workers=1, command=SCRIPTED, start_new_session=True) as api:
            wait_until(lambda times=times: run.started().count(2) == times, "task 2 to start")
            children = descendants(api.process)
            os.killpg(api.process.popen.pid, number)
            assert api.process.popen.wait(60) == 0
            wait_until_gone(children)
            assert "Traceback" not in api.process.log
        given_back = run.get()
        assert (given_back["status"], given_back["attempts"], given_back["progress"]["done"]) == ("queued", 0, 2)
    run.withdraw("hold-2")
    with working(settings):
        assert_undisturbed(run, attempts=1)
    assert run.started() == [0, 1, 2, 2, 2, 3, 4]


def test_a_signal_while_task_processes_start_costs_no_attempt(settings, lone_api, tmp_path):
    run = ScriptedRun(lone_api, tmp_path, "hold-0")
    with working(settings) as worker:
        wait_until(lambda: run.get()["status"] == "running", "the claim")
        wait_until(lambda: len(descendants(worker)) >= 2, "the forkserver")
        # The children get it first here, as they may when it goes to the group.
        for child in descendants(worker):
            child.terminate()
        run.process_of(0)
        assert run.get()["attempts"] == 1
    assert (run.get()["status"], run.get()["attempts"], run.started()) == ("queued", 0, [0])
    lone_api.ok(f"/v1/runs/{run.id}/cancel")


def freeze(worker, settings):
    """Between transactions on SQLite, where a frozen process that holds the file's lock stops all others."""
    process = psutil.Process(worker.popen.pid)
    process.suspend()
    wait_until(lambda: process.status() == psutil.STATUS_STOPPED, "the worker to freeze")
    if settings["database_url"] is None:
        try:
            with closing(sqlite3.connect(settings["data_dir"] / "foldwise.db", timeout=0.2)) as connection:
                connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            process.resume()
            return None
    return process


def test_a_worker_frozen_past_its_lease_changes_nothing(settings, lone_api, tmp_path, assert_undisturbed):
    with working(settings | SHORT_LEASE) as stale:
        run = held_at_task_2(lone_api, tmp_path)
        frozen = wait_until(lambda: freeze(stale, settings), "a moment to freeze the worker")
        try:
            run.withdraw("hold-2")
            with working(settings):
                assert_undisturbed(run, attempts=2)
            ended = run.get()
        finally:
            frozen.resume()
        wait_until(lambda: "taken over" in stale.log, "the stale worker to give up")
        assert run.get() == ended
        assert_undisturbed(ScriptedRun(lone_api, tmp_path / "next"), attempts=1)
    assert not list(settings["data_dir"].rglob(f"{run.id}*task*"))


def test_checkpoints_that_cannot_be_used_are_dropped(settings, lone_api, tmp_path, assert_undisturbed):
    runs = [ScriptedRun(lone_api, tmp_path / name, "hold-4") for name in ("other_code", "lost_blob")]
    with working(settings, workers=2):
        for run in runs:
            run.reach(4)
            run.process_of(4)
    with closing(Store.open(Settings(**settings))) as store, store.database.write() as connection:
        connection.execute(update(checkpoints).where(checkpoints.c.run_id == runs[0].id).values(code_version="0.0.1"))
    next(settings["data_dir"].rglob(f"{runs[1].id}*task1")).unlink()
    for run in runs:
        run.withdraw("hold-4")
    with working(settings, workers=2):
        for run in runs:
            assert_undisturbed(run, attempts=1)
            assert run.started() == sorted(TASKS * 2)


def test_a_run_outlives_a_crash_of_postgresql(postgres, tmp_path, assert_undisturbed):
    own = {"data_dir": tmp_path / "data", "database_url": postgres.new_database(), "lease_seconds": 120}
    with serving(own, workers=1, command=SCRIPTED) as api:
        run = held_at_task_2(api, tmp_path)
        postgres.stop()
        try:
            codes = [api.get(path).json().get("code") for path in ("/healthz", "/readyz", "/v1/runs")]
        finally:
            postgres.start()
        assert codes == [None, "not_ready", "database_unavailable"]
        run.withdraw("hold-2")
        assert_undisturbed(run, attempts=1)
    assert run.started() == TASKS


def test_a_kill_while_kernels_compile_leaves_nothing_behind(tmp_path, monkeypatch, assert_undisturbed):
    def is_compiling():
        try:
            for path in tmp_path.rglob("compile.lock"):
                with FileLock(path, timeout=0):
                    pass
        except Timeout:
            return any(tmp_path.rglob("*.nbc"))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    own = {"data_dir": tmp_path / "data"}
    with serving(own | SHORT_LEASE, command=SCRIPTED) as api:
        run = ScriptedRun(api, tmp_path)
        wait_until(lambda: run.get()["status"] == "running" and is_compiling(), "a kernel to be compiling")
        kill(api.process)
    with serving(own, command=SCRIPTED) as run.api:
        assert_undisturbed(run, attempts=2)
