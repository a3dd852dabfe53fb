"""Runs that are queued and claimed in the test's own process."""

import pickle
from concurrent.futures import Future

from foldwise.runs.registry import RUN_KINDS
from foldwise.services.stored_inputs import StoredInputs
from foldwise.services.submission import submit
from foldwise.store import queue
from foldwise.worker.attempt import Attempt

EXPIRED = -1


class AtOnce:
    """An executor that needs no processes."""

    capacity = 1

    def __init__(self, store):
        self._blobs = store.blobs

    def submit(self, claim, task):
        future = Future()
        try:
            future.set_result(pickle.dumps(task(StoredInputs(self._blobs, claim.project_id))))
        except Exception as error:
            future.set_exception(error)
        return future

    def cancel(self, claim):
        pass


def enqueue(project, **fields):
    kind = RUN_KINDS["fit"]
    request = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}
    return submit(project, kind, kind.request_type.model_validate(request | fields), None)


def claim(store, lease_seconds=600):
    with store.database.write() as connection:
        return queue.claim(connection, queue.Wanted(["fit"]), lease_seconds)


def attempt_next(store):
    Attempt(store, AtOnce(store), RUN_KINDS["fit"], claim(store)).run()
