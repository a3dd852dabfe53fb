"""A run's own checks and steps on the worker's own task processes, without HTTP or the database.

As a peer has its arrays, each process has the table in memory. Nothing that a run derives from it is kept for the next.
"""

import io
import os
import pickle
from dataclasses import dataclass
from functools import cache, partial

import polars as pl

from foldwise.runs.protocol import RunContext
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.datasets import ReadAs
from foldwise.services.datasets import describe
from foldwise.store.folder_blobs import FolderBlobs
from foldwise.store.queue import Claim
from foldwise.store.store import new_id, now
from foldwise.tables.frame import ReadTable
from foldwise.worker.local_executor import LocalExecutor


@cache
def _frame_at(path):
    return {column.name: column.alias("") for column in pl.read_parquet(path).rechunk().get_columns()}


@dataclass(frozen=True)
class _HeldInputs:
    path: str
    run_id: str

    def frame(self, _dataset_id, _columns):
        return _frame_at(self.path)


def _with_inputs(task, held, _stored):
    return task(held)


class Engine:
    def __init__(self, bench):
        self._folder = bench.folder()
        self._executor = LocalExecutor(FolderBlobs(self._folder), os.cpu_count(), 2**40)
        bench.stack.callback(self._executor.close)

    def runner(self, kind, table, **body):
        """A function that carries out the run and gives its `Outcome`."""
        path = str(self._folder / new_id("ds"))
        table.write_parquet(path)
        frame = _frame_at(path)
        dataset = describe(ReadTable(frame, ReadAs(format="columns"), [], {name: name for name in frame}), None)
        return partial(self._run, RUN_KINDS[kind], path, dataset, {"data": {"dataset_id": dataset.id}, **body})

    def _run(self, kind, path, dataset, body):
        inputs = _HeldInputs(path, new_id("run"))
        claim = Claim(inputs.run_id, "bench", kind.name, 1, 0, {}, {}, [], 0)
        request = kind.check(kind.request_type.model_validate(body), dataset, inputs).request
        steps = kind.steps(request, RunContext(inputs.run_id, dataset, lambda: new_id("mdl"), now))
        try:
            batch = next(steps)
            while True:
                futures = [self._executor.submit(claim, partial(_with_inputs, task, inputs)) for task in batch.tasks]
                batch = steps.send([pickle.loads(future.result()) for future in futures])
        except StopIteration as end:
            return end.value


def folds_in(predictions):
    """The folds of a run's predictions file, so that a peer is tested on the same."""
    fold = pl.read_parquet(io.BytesIO(predictions)).sort("row")["fold"].to_numpy()
    return [((fold != number).nonzero()[0], (fold == number).nonzero()[0]) for number in range(1, fold.max() + 1)]
