"""A run's own checks and steps on the worker's own task processes, without HTTP or the database.

As a peer has its arrays, each process has the table in memory. Nothing that a run derives from it is kept for the next.
"""

import gc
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


def _as_frame(table):
    return {column.name: column.alias("") for column in table.rechunk().get_columns()}


@cache
def _frame_at(path):
    return _as_frame(pl.read_parquet(path))


@dataclass(frozen=True)
class _HeldInputs:
    path: str
    run_id: str

    def frame(self, _dataset_id, _columns):
        return _frame_at(self.path)


def _with_inputs(task, held, _stored):
    return task(held)


def _describe(frame):
    return describe(ReadTable(frame, ReadAs(format="columns")), None)


def _run(kind, dataset, body, inputs_of, execute):
    kind, run_id = RUN_KINDS[kind], new_id("run")
    request, inputs = kind.request_type.model_validate({"data": {"dataset_id": dataset.id}, **body}), inputs_of(run_id)
    steps = kind.steps(kind.check(request, dataset, inputs).request, RunContext(run_id, dataset, lambda: "mdl", now))
    try:
        batch = next(steps)
        while True:
            batch = steps.send(execute(batch.tasks, inputs))
    except StopIteration as end:
        return end.value


class Engine:
    def __init__(self, bench):
        # As the worker does, or the collector would walk every imported module in mid-run.
        gc.freeze()
        self._folder = bench.folder()
        self._executor = LocalExecutor(FolderBlobs(self._folder), os.cpu_count(), 2**40)
        bench.stack.callback(self._executor.close)

    def runner(self, kind, table, **body):
        """A function that carries out the run and gives its `Outcome`."""
        path = str(self._folder / new_id("ds"))
        table.write_parquet(path)
        return partial(_run, kind, _describe(_frame_at(path)), body, partial(_HeldInputs, path), self._execute)

    def _execute(self, tasks, inputs):
        claim = Claim(inputs.run_id, "bench", "", 1, 0, {}, {}, [], 0)
        futures = [self._executor.submit(claim, partial(_with_inputs, task, inputs)) for task in tasks]
        return [pickle.loads(future.result()) for future in futures]


@dataclass(frozen=True, eq=False)
class _OwnInputs:
    table: dict

    def frame(self, _dataset_id, _columns):
        return self.table


def run_in_this_process(kind, table, **body):
    frame = _as_frame(table)
    return partial(
        _run,
        kind,
        _describe(frame),
        body,
        lambda _: _OwnInputs(frame),
        lambda tasks, own: [task(own) for task in tasks],
    )


def folds_in(predictions):
    """The folds of a run's predictions file, so that a peer is tested on the same."""
    fold = pl.read_parquet(io.BytesIO(predictions)).sort("row")["fold"].to_numpy()
    return [((fold != number).nonzero()[0], (fold == number).nonzero()[0]) for number in range(1, fold.max() + 1)]
