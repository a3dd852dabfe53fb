import os
import time
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from sqlalchemy import select, update

from foldwise.schemas.base import PageQuery
from foldwise.schemas.runs import Progress, RunQuery
from foldwise.services.datasets import delete_dataset, list_datasets
from foldwise.services.housekeeping import tidy
from foldwise.services.models import delete_model, list_models
from foldwise.services.runs import delete_run, get_run, list_runs
from foldwise.store import files, idempotency, queue, tables
from foldwise.store.store import now
from foldwise.worker.journal import LARGEST_IN_ROW, Journal
from tests.support.queueing import attempt_next, claim, enqueue

INLINE = {"data": {"columns": {"x": [1.5, 2.5, 4.0], "y": [0.5, 1.5, 1.25]}}, "target": "y"}


def fitted(project):
    run_id = enqueue(project, **INLINE)
    attempt_next(project.store)
    return get_run(project, run_id)


def files_of(store):
    return {*filter(Path.is_file, store.blobs.folder.rglob("*")), *store.scratch.iterdir()}


def age(store, column, days, *conditions):
    with store.database.write() as connection:
        connection.execute(update(column.table).where(*conditions).values({column: now() - timedelta(days=days)}))


def test_deleting_frees_every_blob(store, project):
    before, run = files_of(store), fitted(project)
    assert len(files_of(store)) > len(before)
    delete_run(project, run.id)
    delete_model(project, run.result.model_id)
    delete_dataset(project, run.request.dataset_id)
    assert files_of(store) == before


def test_only_old_files_that_nothing_needs_are_swept(store, project):
    fitted(project)
    enqueue(project)
    held = claim(store)
    Journal(store, held).save({0: bytes(LARGEST_IN_ROW + 1)}, Progress(done=1, total=2))
    with store.database.write() as connection:
        queue.write(connection, held, files={"predictions": f"{project.id}/runs/kept"})
    for key in (f"{project.id}/runs/kept", "prj_of_another_database/datasets/a.parquet", f"{project.id}/notes.txt"):
        store.blobs.put(key, b"kept")
    needed = files_of(store)
    for name in ("datasets/ds_0.parquet", "models/mdl_0.npz.1f.part", f"runs/{held.run_id}.0.task0"):
        store.blobs.put(f"{project.id}/{name}", b"left by a crash")
    for name in ("stale", "stale folder/upload"):
        files.write_whole(store.scratch / name, [b"left by a crash"])
    for path in files_of(store):
        os.utime(path, (time.time() - 25 * 3600,) * 2)
    young = {store.scratch / "upload", store.blobs.folder / project.id / "datasets/ds_not_committed_yet.parquet"}
    for path in young:
        path.touch()
    tidy(store)
    assert files_of(store) == needed | young


def test_idempotency_keys_expire(store, project):
    keys = tables.idempotency_keys.c
    with store.database.write() as connection:
        for name in ("old", "young"):
            idempotency.take(connection, project.id, idempotency.Key(name, "request"), "run_0")
    age(store, keys.created_at, 0.9)
    age(store, keys.created_at, 1.1, keys.key == "old")
    tidy(store)
    with store.database.read() as connection:
        assert connection.scalars(select(keys.key)).all() == ["young"]


def test_retention_is_optional_and_spares_what_is_in_use(store, project):
    def left():
        found = (list_runs(project, RunQuery()), list_datasets(project, PageQuery()), list_models(project, PageQuery()))
        return {item.id for page in found for item in page.items}

    old, young, waiting = fitted(project), fitted(project), enqueue(project, **INLINE)
    age(store, tables.runs.c.created_at, 400)
    age(store, tables.datasets.c.created_at, 400)
    age(store, tables.runs.c.finished_at, 31, tables.runs.c.id == old.id)
    age(store, tables.runs.c.finished_at, 29, tables.runs.c.id == young.id)
    everything = left()
    tidy(store)
    assert left() == everything >= {waiting}
    tidy(
        replace(
            store, settings=store.settings.model_copy(update={"run_retention_days": 30, "dataset_retention_days": 30})
        )
    )
    assert everything - left() == {old.id, old.request.dataset_id}
