"""Everything that one attempt at a run writes to the store. Each write is fenced."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection

import foldwise
from foldwise.runs.protocol import Outcome
from foldwise.schemas.base import Reply, Warning
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.runs import Progress
from foldwise.scoring.notices import as_warnings
from foldwise.store import checkpoints, models, queue, runs, so_far
from foldwise.store.blobs import model_key, run_key
from foldwise.store.checkpoints import Checkpoint
from foldwise.store.queue import Claim, LeaseLostError
from foldwise.store.store import Store
from foldwise.worker.version import code_version

LARGEST_IN_ROW = 128 * 1024


class SoFar(NamedTuple):
    batch: int
    reply: Reply


class Journal:
    def __init__(self, store: Store, claim: Claim) -> None:
        self._store, self._claim = store, claim
        self.losses = claim.losses

    def restore(self) -> dict[int, bytes]:
        """The results that earlier attempts saved, by task. If any is unusable, the run starts again."""
        if self._claim.fence == 1:
            return {}
        with self._store.database.read() as connection:
            saved = checkpoints.get_all(connection, self._claim.run_id)
        try:
            if all(checkpoint.code_version == code_version() for checkpoint in saved):
                return {c.task: c.payload or self._store.blobs.get(c.blob_key or "") for c in saved}
        except FileNotFoundError:
            pass
        self._commit(lambda connection: queue.write(connection, self._claim, progress_done=0), clears=True)
        return {}

    def save(self, results: Mapping[int, bytes], progress: Progress, found: SoFar | None = None) -> None:
        content = found.reply.model_dump(mode="json") if found else {}
        large = {task: self._key(f"task{task}") for task, result in results.items() if len(result) > LARGEST_IN_ROW}
        new = [
            Checkpoint(task, code_version(), None if task in large else result, large.get(task))
            for task, result in results.items()
        ]

        def write(connection: Connection) -> None:
            advanced = {"losses": 0} if new else {}
            queue.write(connection, self._claim, **_progress_columns(progress), **advanced)
            if new:
                checkpoints.add(connection, self._claim, new)
            if found:
                so_far.put(connection, self._claim, found.batch, content)

        self._commit(write, {key: results[task] for task, key in large.items()})
        if new:
            self.losses = 0

    def succeed(self, outcome: Outcome, progress: Progress, summing_up: Mapping[str, str | None] | None = None) -> None:
        claim, model = self._claim, outcome.model
        files = {name: self._key(f"{name}.parquet") for name in outcome.files}
        blobs = {files[name]: content for name, content in outcome.files.items()}
        if model:
            blobs[model_key(claim.project_id, model.description.id)] = model.blob
        warnings = as_warnings([*map(Warning.model_validate, claim.warnings), *outcome.warnings])
        columns = {
            "result": outcome.result.model_dump(mode="json"),
            "summary": {name: estimate.model_dump(mode="json") for name, estimate in outcome.summary.items()},
            "warnings": [warning.model_dump() for warning in warnings],
            "provenance": {**claim.provenance, "version": foldwise.__version__},
            "files": files,
            **(summing_up or {}),
        }

        def write(connection: Connection) -> None:
            queue.end(connection, claim, "succeeded", **columns, **_progress_columns(progress))
            so_far.remove(connection, claim.run_id)
            if model:
                models.add(connection, claim.project_id, model.description)
                runs.link(connection, claim.project_id, claim.run_id, "model", [model.description.id])

        self._commit(write, blobs, clears=True)

    def fail(self, problem: ProblemDetails) -> None:
        error = problem.model_dump(mode="json")
        self._commit(lambda connection: queue.end(connection, self._claim, "failed", error=error), clears=True)

    def release(self, *, lost_process: bool) -> None:
        with self._store.database.write(announce=True) as connection:
            queue.release(connection, self._claim, lost_process=lost_process)

    def probe(self) -> None:
        """Raises unless the database and the blobs can both be written."""
        key = self._key("probe")
        self._commit(lambda connection: queue.write(connection, self._claim), {key: bytes(LARGEST_IN_ROW)})
        self._store.blobs.delete([key])

    def _commit(
        self, write: Callable[[Connection], None], blobs: Mapping[str, bytes] | None = None, *, clears: bool = False
    ) -> None:
        """`clears` drops the run's checkpoints in the same transaction."""
        for key, content in (blobs or {}).items():
            self._store.blobs.put(key, content)
        try:
            with self._store.database.write(announce=clears) as connection:
                write(connection)
                spent = checkpoints.remove_all(connection, self._claim.run_id) if clears else []
        except LeaseLostError:
            self._store.blobs.delete(blobs or ())
            raise
        self._store.blobs.delete(spent)

    def _key(self, name: str) -> str:
        return run_key(self._claim.project_id, self._claim.run_id, self._claim.fence, name)


def _progress_columns(progress: Progress) -> dict[str, Any]:
    return {"progress_done": progress.done, "progress_total": progress.total}
