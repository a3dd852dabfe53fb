"""Runs that are queued and claimed in the test's own process."""

from foldwise.runs.registry import RUN_KINDS
from foldwise.services.submission import submit
from foldwise.store import queue

EXPIRED = -1


def enqueue(project, **fields):
    kind = RUN_KINDS["fit"]
    request = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}
    return submit(project, kind, kind.request_type.model_validate(request | fields), None)


def claim(store, lease_seconds=600):
    with store.database.write() as connection:
        return queue.claim(connection, ["fit"], [], lease_seconds)
