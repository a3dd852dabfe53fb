"""What a run has found so far, as an attempt stores it."""

from dataclasses import replace

import pytest

from foldwise.runs.protocol import Batch, Outcome
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.runs import Progress
from foldwise.services.runs import cancel_run
from foldwise.store import so_far
from foldwise.store.queue import LeaseLostError
from foldwise.worker.attempt import Attempt
from foldwise.worker.executor import ProcessLostError
from foldwise.worker.journal import Journal, SoFar
from tests.support.queueing import EXPIRED, AtOnce, claim, enqueue


def found(number):
    return Progress(done=number, total=9)


def stored(project, run_id):
    with project.store.database.read() as connection:
        return so_far.get(connection, project.id, run_id)


@pytest.mark.parametrize("error", [ZeroDivisionError, ProcessLostError, None])
def test_the_latest_is_kept_unless_the_run_succeeds(store, project, error):
    def last_task(_):
        if error:
            raise error

    def steps(request, context):
        yield Batch([bool], so_far=found(1))
        yield Batch([bool], so_far=found(2))
        attempt._save()
        yield Batch([], so_far=found(3))
        yield Batch([last_task])
        return Outcome(found(9), {}, [])

    run_id = enqueue(project)
    attempt = Attempt(store, AtOnce(store), replace(RUN_KINDS["fit"], steps=steps), claim(store))
    attempt.run()
    assert stored(project, run_id) == (error and {"done": 3, "total": 9})


def test_it_never_goes_backwards_and_outlasts_a_cancel(store, project):
    run_id = enqueue(project)
    Journal(store, claim(store, EXPIRED)).save({}, found(0), SoFar(5, found(5)))
    replay = Journal(store, claim(store))
    replay.save({}, found(0), SoFar(2, found(2)))
    assert stored(project, run_id)["done"] == 5
    replay.save({}, found(0), SoFar(6, found(6)))
    cancel_run(project, run_id)
    with pytest.raises(LeaseLostError):
        replay.save({}, found(0), SoFar(7, found(7)))
    assert stored(project, run_id)["done"] == 6
    assert stored(replace(project, id="another"), run_id) is None
