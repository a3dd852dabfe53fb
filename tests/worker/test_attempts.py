"""What an attempt makes of a store in trouble, and of what earlier attempts left."""

import errno
from concurrent.futures import Future
from dataclasses import replace

import pytest
from sqlalchemy import update

from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.runs import Progress
from foldwise.services.runs import get_run
from foldwise.store import files, workers
from foldwise.store.tables import checkpoints
from foldwise.worker import attempt
from foldwise.worker.journal import LARGEST_IN_ROW, Journal
from foldwise.worker.worker import Worker
from tests.support.queueing import EXPIRED, AtOnce, attempt_next, claim, enqueue
from tests.support.service import wait_until


@pytest.fixture
def fill_disk(monkeypatch):
    """Makes the writes fail for which `refuses(path)` holds."""

    def fill(refuses):
        def sync(path):
            if refuses(path):
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(files, "sync", sync)

    monkeypatch.setattr(attempt, "CHECKPOINT_SECONDS", 0.01)
    return fill


def test_an_outage_of_any_length_costs_one_attempt(store, project, fill_disk):
    run_id, failures = enqueue(project), iter(range(20))
    fill_disk(lambda _: next(failures, None) is not None)
    attempt_next(store)
    attempt_next(store)
    run = get_run(project, run_id)
    assert (run.status, run.attempts) == ("succeeded", 2)
    assert not [*store.blobs.folder.rglob("*.part"), *store.blobs.folder.rglob("*probe")]


def test_a_result_that_never_fits_ends_the_run(store, project, fill_disk):
    run_id = enqueue(project)
    fill_disk(lambda path: ".npz" in path.name)
    for _ in range(4):
        attempt_next(store)
    assert get_run(project, run_id).error.code == "store_unavailable"


def test_a_run_that_keeps_losing_its_whole_worker_fails(store, project):
    run_id = enqueue(project)
    for _ in range(4):
        claim(store, EXPIRED)
    attempt_next(store)
    assert get_run(project, run_id).error.code == "worker_lost"


def test_the_timeout_counts_earlier_attempts(store, project):
    run_id, stuck = enqueue(project, timeout_seconds=3000), AtOnce(store)
    stuck.submit = lambda *_: Future()
    attempt.Attempt(store, stuck, RUN_KINDS["fit"], replace(claim(store), seconds_before=2999.9)).run()
    assert get_run(project, run_id).error.code == "run_timed_out"


@pytest.mark.parametrize("cause", ["other code", "lost blob"])
def test_checkpoints_that_cannot_be_used_are_dropped(store, project, cause):
    run_id = enqueue(project)
    Journal(store, claim(store, EXPIRED)).save(
        {0: b"no pickle", 1: bytes(LARGEST_IN_ROW + 1)}, Progress(done=2, total=3)
    )
    if cause == "lost blob":
        next(store.blobs.folder.rglob("*task1")).unlink()
    else:
        with store.database.write() as connection:
            connection.execute(update(checkpoints).values(code_version="0.0.1"))
    attempt_next(store)
    assert get_run(project, run_id).status == "succeeded"
    assert not list(store.blobs.folder.rglob("*task1"))


def test_a_running_worker_takes_nothing_once_the_schema_is_newer(store, project):
    def is_counted():
        with store.database.read() as connection:
            return workers.any_alive(connection)

    worker = Worker(store, AtOnce(store), 600, RUN_KINDS)
    worker.start()
    try:
        assert is_counted()
        with store.database.write() as connection:
            connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
        run_id = enqueue(project)
        wait_until(lambda: not is_counted(), "the worker to withdraw")
    finally:
        worker.stop()
    assert get_run(project, run_id).started_at is None
