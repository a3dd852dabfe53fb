"""Datasets."""

import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, get_origin

from fastapi import Form, Query, Request, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, field_validator

from foldwise.api.dependencies import CurrentProject, IdempotencyKey
from foldwise.api.errors import ProblemError
from foldwise.api.files import file_route, send_file
from foldwise.api.routing import make_router
from foldwise.schemas.base import FileQuery, PageQuery, problem
from foldwise.schemas.datasets import Dataset, DatasetPage, RowPage, UploadOptions
from foldwise.services import datasets

router = make_router("/v1/datasets", "datasets")

_FILE_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}

_REPEATABLE = [name for name, field in UploadOptions.model_fields.items() if get_origin(field.annotation) is list]
# Without `explode`, Swagger UI joins a list's entries with commas.
_FORM_BODY = {"content": {"multipart/form-data": {"encoding": {name: {"explode": True} for name in _REPEATABLE}}}}


def _start_blank(schema: dict[str, Any]) -> None:
    """Swagger UI fills a field that has no example with one of its own, such as `string`, and sends that."""
    for name, field in schema["properties"].items():
        if name != "file" and field.get("default") is None:
            field["examples"] = [""]


class UploadForm(UploadOptions):
    model_config = ConfigDict(json_schema_extra=_start_blank)

    file: UploadFile

    @field_validator("file", mode="before")
    @classmethod
    def _is_a_file(cls, file: object) -> object:
        if isinstance(file, str):
            raise problem("not_a_file", "This must be a file with a name; in curl, write `-F file=@data.csv`")
        return file


@router.post("", status_code=201, openapi_extra={"requestBody": _FORM_BODY})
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


@router.post("/raw", status_code=201, openapi_extra={"requestBody": _FILE_BODY})
async def upload_raw_dataset(
    options: Annotated[UploadOptions, Query()],
    project: CurrentProject,
    request: Request,
    response: Response,
    key: IdempotencyKey = None,
) -> Dataset:
    """Stores a CSV or Parquet file, sent as the whole body."""
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        raise ProblemError(
            415, "unsupported_media_type", "This route takes the bare file. Send forms to `/v1/datasets`."
        )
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
