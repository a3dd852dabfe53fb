"""Uploading, reading and deleting datasets."""

import hashlib
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from foldwise.errors import ConflictError, FoldwiseError, InvalidInputError, NotFoundError
from foldwise.processes.allowance import spend
from foldwise.processes.supervisor import ChildLostError
from foldwise.schemas.base import PageQuery
from foldwise.schemas.datasets import Dataset, DatasetPage, RowPage, UploadOptions
from foldwise.scoring.notices import as_warnings
from foldwise.services.inputs import RequestInputs
from foldwise.services.project import Project, make_key
from foldwise.store import datasets, idempotency, runs
from foldwise.store.blobs import dataset_key
from foldwise.store.paging import invalid_cursor
from foldwise.store.store import new_id, now
from foldwise.tables.downloads import Download, to_download
from foldwise.tables.frame import ReadTable
from foldwise.tables.limits import Limits
from foldwise.tables.readers import Readers
from foldwise.tables.summary import Summary, summarise
from foldwise.tables.writing import to_rows

_SECONDS_A_CELL_SENT = 1e-6
_readers = Readers()


@contextmanager
def named_in_body() -> Iterator[None]:
    """A resource that a request's body names and that does not exist is a fault of the body, not of the URL."""
    try:
        yield
    except NotFoundError as error:
        field = "data.dataset_id" if error.code == "dataset_not_found" else "model_id"
        raise InvalidInputError(error.code, error.message, field) from None


def describe(table: ReadTable, name: str | None, sealed: bool = False) -> Dataset:
    return _new_dataset(summarise(table), name, sealed)


def _new_dataset(summary: Summary, name: str | None, sealed: bool) -> Dataset:
    return Dataset(
        id=new_id("ds"),
        name=name,
        n_rows=summary.n_rows,
        columns=summary.columns,
        sha256=summary.sha256,
        read_as=summary.read_as,
        parent_id=None,
        sealed=sealed,
        built_in=False,
        times_evaluated=0,
        warnings=as_warnings(summary.notices),
        created_at=now(),
    )


def upload(
    project: Project,
    path: Path,
    options: UploadOptions,
    idempotency_key: str | None,
    unwanted: threading.Event | None = None,
) -> Dataset:
    """`path` is in a folder of its own, which takes the working files too."""
    # A key that was stored before these options existed must still match its request.
    unused = {option for option in ("columns", "exclude_columns") if not getattr(options, option)}
    key = make_key(idempotency_key, lambda: ["datasets", options.model_dump(exclude=unused), _hash_file(path)])
    if earlier := project.made_before(key):
        return get_dataset(project, earlier)
    dataset_id, blobs = new_id("ds"), project.store.blobs
    blob_key = dataset_key(project.id, dataset_id)
    try:
        # The reader stores the table, which so never is in this process's memory.
        summary = _readers.convert(
            path, partial(blobs.put, blob_key), options, Limits.of(project.store.settings), unwanted
        )
    except (ChildLostError, FoldwiseError):
        blobs.delete([blob_key])
        raise
    dataset = _new_dataset(summary, options.name, options.sealed).model_copy(update={"id": dataset_id})
    made = project.create(
        dataset.id, key, {blob_key: None}, lambda connection: datasets.add(connection, project.id, dataset)
    )
    return dataset if made == dataset.id else get_dataset(project, made)


def get_dataset(project: Project, dataset_id: str) -> Dataset:
    with project.store.database.read() as connection:
        return datasets.get(connection, project.id, dataset_id)


def list_datasets(project: Project, query: PageQuery) -> DatasetPage:
    with project.store.database.read() as connection:
        return datasets.page(connection, project.id, query)


def read_rows(project: Project, dataset_id: str, query: PageQuery) -> RowPage:
    dataset, cursor = get_dataset(project, dataset_id), query.cursor or "0"
    if not (cursor.isascii() and cursor.isdigit() and int(cursor) < dataset.n_rows):
        raise invalid_cursor()
    rows = slice(int(cursor), int(cursor) + query.limit)
    spend(_SECONDS_A_CELL_SENT * min(query.limit, dataset.n_rows) * len(dataset.columns))
    return RowPage(
        items=to_rows(RequestInputs(project).frame(dataset.id, None, rows)),
        next_cursor=str(rows.stop) if rows.stop < dataset.n_rows else None,
    )


def download(project: Project, dataset_id: str, format_: str) -> Download:
    dataset = get_dataset(project, dataset_id)
    return to_download(RequestInputs(project).frame(dataset.id, None), dataset.id, format_)


def delete_dataset(project: Project, dataset_id: str) -> None:
    with project.store.database.write() as connection:
        if datasets.get(connection, project.id, dataset_id, lock="update").built_in:
            raise ConflictError("built_in_dataset", f"The dataset {dataset_id} is built in, and always exists.")
        runs.refuse_if_needed(connection, project.id, "dataset", dataset_id)
        datasets.remove(connection, project.id, dataset_id)
        idempotency.forget(connection, project.id, dataset_id)
    project.store.blobs.delete([dataset_key(project.id, dataset_id)])


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
