"""Datasets."""

from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Query, Request, Response

from foldwise.api.dependencies import CurrentProject, IdempotencyKey
from foldwise.api.files import file_route, send_file
from foldwise.api.routing import make_router
from foldwise.api.upload_forms import FORM_BODY, receive_form
from foldwise.api.uploads import FILE_BODY, Spool, receive_file, spooling
from foldwise.schemas.base import FileQuery, PageQuery
from foldwise.schemas.datasets import Dataset, DatasetPage, RowPage, UploadOptions
from foldwise.services import datasets
from foldwise.services.project import Project

router = make_router("/v1/datasets", "datasets")
# Uploads that wait for a reader must not take the threads of all other routes.
_UPLOAD_THREADS = CapacityLimiter(64)


@router.post("", status_code=201, openapi_extra={"requestBody": FORM_BODY})
async def upload_dataset(
    project: CurrentProject, request: Request, response: Response, key: IdempotencyKey = None
) -> Dataset:
    """Stores a CSV, JSON, JSON Lines, Parquet, Arrow or xlsx file, sent as a form. `name` defaults to the file's."""
    async with spooling(project.store) as spool:
        options = await receive_form(request, spool)
        return _created(await _store(project, spool, options, key), response)


@router.post("/raw", status_code=201, openapi_extra={"requestBody": FILE_BODY})
async def upload_raw_dataset(
    options: Annotated[UploadOptions, Query()],
    project: CurrentProject,
    request: Request,
    response: Response,
    key: IdempotencyKey = None,
) -> Dataset:
    """Stores a CSV, JSON, JSON Lines, Parquet, Arrow or xlsx file, sent as the whole body."""
    async with spooling(project.store) as spool:
        await receive_file(request, spool)
        return _created(await _store(project, spool, options, key), response)


@router.get("")
def list_datasets(query: Annotated[PageQuery, Query()], project: CurrentProject) -> DatasetPage:
    """Datasets, newest first."""
    return datasets.list_datasets(project, query)


@router.get("/{id}")
def get_dataset(id: str, project: CurrentProject) -> Dataset:
    """A dataset's columns, and how it was read. `iris` and `adult` always exist."""
    return datasets.get_dataset(project, id)


@router.get("/{id}/rows")
def list_dataset_rows(id: str, query: Annotated[PageQuery, Query()], project: CurrentProject) -> RowPage:
    """A dataset's rows, in the file's order."""
    return datasets.read_rows(project, id, query)


@router.get("/{id}/file", **file_route("csv", "parquet"))
def download_dataset(id: str, query: Annotated[FileQuery, Query()], project: CurrentProject) -> Response:
    """The whole table. In CSV, text that a spreadsheet would run as a formula gets an apostrophe before it."""
    return send_file(datasets.download(project, id, query.format))


@router.delete("/{id}", status_code=204)
def delete_dataset(id: str, project: CurrentProject) -> None:
    """Deletes a dataset, unless it is built in or an unfinished run needs it."""
    datasets.delete_dataset(project, id)


async def _store(project: Project, spool: Spool, options: UploadOptions, key: str | None) -> Dataset:
    return await to_thread.run_sync(datasets.upload, project, spool.path, options, key, limiter=_UPLOAD_THREADS)


def _created(dataset: Dataset, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
