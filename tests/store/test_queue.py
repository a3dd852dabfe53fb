import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError, StatementError

from foldwise.runs.protocol import Outcome
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.runs import Progress
from foldwise.services.built_ins import open_project
from foldwise.services.runs import cancel_run, get_run
from foldwise.settings import Settings
from foldwise.store import checkpoints, queue
from foldwise.store.queue import LeaseLostError
from foldwise.store.store import Store
from foldwise.store.tables import runs
from foldwise.worker.journal import LARGEST_IN_ROW, Journal
from tests.support.queueing import EXPIRED, claim, enqueue
from tests.support.service import wait_until

PROGRESS = Progress(done=1, total=2)


def test_each_run_is_claimed_once(project, store_settings):
    queued = [enqueue(project) for _ in range(30)]
    # A store each, since the writers of one store take turns on SQLite.
    stores = [Store.open(Settings(**store_settings)) for _ in range(5)]

    def drain(store):
        with closing(store):
            return [taken.run_id for taken in iter(lambda: claim(store), None)]

    with ThreadPoolExecutor(len(stores)) as pool:
        assert sorted(run_id for taken in pool.map(drain, stores) for run_id in taken) == sorted(queued)


def test_the_oldest_goes_first_and_a_renewed_lease_holds(store, project):
    first, second = enqueue(project), enqueue(project)
    held = claim(store, EXPIRED)
    with store.database.write() as connection:
        queue.renew(connection, [held], 600)
    assert (held.run_id, claim(store).run_id, claim(store)) == (first, second, None)


def test_the_project_with_the_fewest_running_goes_first(store, project):
    other = open_project(store, "other")
    many, few = [enqueue(project) for _ in range(3)], [enqueue(other) for _ in range(2)]
    assert [claim(store).run_id for _ in range(5)] == [many[0], few[0], many[1], few[1], many[2]]


def test_the_time_spent_adds_up_over_attempts(store, project):
    enqueue(project)
    killed = replace(claim(store), taken_at=time.monotonic() - 100)
    with store.database.write() as connection:
        queue.renew(connection, [killed], EXPIRED)
    stopped = replace(claim(store), taken_at=time.monotonic() - 1000)
    Journal(store, stopped).release(lost_process=False)
    assert 1100 <= claim(store).seconds_before < 1200


@pytest.mark.parametrize("cause", ["taken over", "cancelled"])
def test_a_stale_holder_writes_nothing(store, project, cause):
    run_id = enqueue(project)
    stale = Journal(store, claim(store, EXPIRED))
    claim(store) if cause == "taken over" else cancel_run(project, run_id)
    before = get_run(project, run_id)
    for write in (
        lambda: stale.save({0: b"small", 1: bytes(LARGEST_IN_ROW + 1)}, PROGRESS),
        lambda: stale.succeed(Outcome(PROGRESS, {}, [], {"predictions": b"table"}), PROGRESS),
        lambda: stale.fail(ProblemDetails.of(500, "internal_error", "Stale.")),
        lambda: stale.release(lost_process=False),
    ):
        with pytest.raises(LeaseLostError):
            write()
    assert get_run(project, run_id) == before
    with store.database.read() as connection:
        assert checkpoints.get_all(connection, run_id) == []
    assert not list(store.blobs.folder.rglob(f"{run_id}*"))


def test_progress_clears_the_count_of_lost_processes(store, project):
    enqueue(project)
    assert [claim(store, EXPIRED).losses for _ in range(3)] == [0, 1, 2]
    Journal(store, claim(store, EXPIRED)).save({0: b"result"}, PROGRESS)
    successor = claim(store)
    assert (successor.losses, Journal(store, successor).restore()) == (1, {0: b"result"})


def test_nan_is_never_stored(store, project):
    enqueue(project)
    held = claim(store)
    with pytest.raises((ValueError, StatementError), match="not JSON compliant"), store.database.write() as connection:
        queue.write(connection, held, summary={"r2": float("nan")})


def test_postgresql_ends_the_transaction_of_a_frozen_holder(postgres, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres.new_database())
    frozen = Store.open(settings.model_copy(update={"lease_seconds": 1}))
    with closing(frozen), closing(Store.open(settings)) as other:
        run_id, transaction = enqueue(open_project(other)), ExitStack()
        transaction.enter_context(frozen.database.write()).execute(select(runs.c.id).with_for_update())
        assert wait_until(lambda: claim(other), "the row's lock to go").run_id == run_id
        with pytest.raises(DBAPIError):
            transaction.close()
