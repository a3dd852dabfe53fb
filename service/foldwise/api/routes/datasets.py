"""Datasets."""

import shutil
from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, get_origin

from fastapi import Depends, Form, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool

from foldwise.api.dependencies import CurrentProject, IdempotencyKey
from foldwise.api.errors import ProblemError
from foldwise.api.files import file_route, send_file
from foldwise.api.routing import make_router
from foldwise.errors import InvalidInputError
from foldwise.schemas.base import FileQuery, PageQuery
from foldwise.schemas.datasets import Dataset, DatasetPage, RowPage, UploadOptions
from foldwise.services import datasets
from foldwise.wording import quote

router = make_router("/v1/datasets", "datasets")

_FILE_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

_REPEATABLE = [name for name, field in UploadOptions.model_fields.items() if get_origin(field.annotation) is list]
# Without `explode`, Swagger UI joins a list's entries with commas.
_FORM_BODY = {"content": {"multipart/form-data": {"encoding": {name: {"explode": True} for name in _REPEATABLE}}}}


class UploadForm(UploadOptions):
    file: UploadFile


async def _check_form(request: Request) -> None:
    if not _is_multipart(request):
        detail = "This route takes a form, as from `curl -F file=@data.csv`. Send a bare file to `/v1/datasets/raw`."
        raise ProblemError(415, "unsupported_media_type", detail)
    form = await request.form()
    _refuse_repeats([name for name, _ in form.multi_items()])
    if isinstance(form.get("file"), str):
        message = "`file` is a text, not a file. Send it with a file name; in curl, write `-F file=@data.csv`."
        raise InvalidInputError("invalid_request", message, "file")


async def _check_raw(request: Request) -> None:
    if _is_multipart(request):
        detail = "This route takes the bare file. Send forms to `/v1/datasets`."
        raise ProblemError(415, "unsupported_media_type", detail)
    _refuse_repeats([name for name, _ in request.query_params.multi_items()])


def _is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


def _refuse_repeats(names: list[str]) -> None:
    for name, times in Counter(names).items():
        if times > 1 and name not in _REPEATABLE:
            raise InvalidInputError("invalid_request", f"{quote(name)} is given {times} times. Give it once.", name)


@router.post("", status_code=201, dependencies=[Depends(_check_form)], openapi_extra={"requestBody": _FORM_BODY})
def upload_dataset(
    form: Annotated[UploadForm, Form(media_type="multipart/form-data")],
    project: CurrentProject,
    response: Response,
    key: IdempotencyKey = None,
) -> Dataset:
    """Stores a CSV or Parquet file, sent as a form. `name` defaults to the file's."""
    file_name = (form.file.filename or "").replace("\0", "")[:200] or None
    options = UploadOptions(**form.model_dump(exclude={"file", "name"}), name=form.name or file_name)
    with NamedTemporaryFile(dir=project.store.scratch) as file:
        shutil.copyfileobj(form.file.file, file)
        file.flush()
        return _created(datasets.upload(project, Path(file.name), options, key), response)


@router.post("/raw", status_code=201, dependencies=[Depends(_check_raw)], openapi_extra={"requestBody": _FILE_BODY})
async def upload_raw_dataset(
    options: Annotated[UploadOptions, Query()],
    project: CurrentProject,
    request: Request,
    response: Response,
    key: IdempotencyKey = None,
) -> Dataset:
    """Stores a CSV or Parquet file, sent as the whole body."""
    with NamedTemporaryFile(dir=project.store.scratch) as file:
        async for chunk in request.stream():
            await run_in_threadpool(file.write, chunk)
        file.flush()
        return _created(await run_in_threadpool(datasets.upload, project, Path(file.name), options, key), response)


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


def _created(dataset: Dataset, response: Response) -> Dataset:
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset
