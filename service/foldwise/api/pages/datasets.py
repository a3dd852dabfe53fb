"""The pages that take a table and start a cross-validation on it."""

import hashlib
import secrets
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError

from foldwise.api.dependencies import CurrentProject
from foldwise.api.errors import describe
from foldwise.api.pages.replies import Fields, Form, PageRoute, go_to, page
from foldwise.api.pages.run_form import read_request
from foldwise.api.routes.datasets import upload_dataset
from foldwise.errors import FoldwiseError
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.base import PageQuery
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.runs import RunQuery
from foldwise.services import datasets, runs
from foldwise.services.project import Project
from foldwise.services.submission import submit

router = APIRouter(route_class=PageRoute)

_N_RECENT = 5


@router.get("/")
def show_home(request: Request, project: CurrentProject) -> Response:
    return _home(request, project, None)


@router.post("/datasets")
async def upload(request: Request, project: CurrentProject) -> Response:
    try:
        dataset = await upload_dataset(project, request, Response())
    except (FoldwiseError, RequestValidationError) as error:
        return await run_in_threadpool(_home, request, project, describe(error))
    return go_to(f"/datasets/{dataset.id}")


@router.get("/datasets")
def list_datasets(request: Request, project: CurrentProject, query: Annotated[PageQuery, Query()]) -> Response:
    return page(request, "datasets", listed=datasets.list_datasets(project, query))


@router.get("/datasets/{id}")
def show_dataset(id: str, request: Request, project: CurrentProject) -> Response:
    return _dataset(request, project, datasets.get_dataset(project, id), Fields(), None)


@router.post("/datasets/{id}")
def cross_validate(id: str, request: Request, project: CurrentProject, form: Form) -> Response:
    dataset = datasets.get_dataset(project, id)
    try:
        run_id = submit(project, RUN_KINDS["cross_validation"], read_request(form, dataset), _key_of(form))
    except (FoldwiseError, RequestValidationError) as error:
        return _dataset(request, project, dataset, form, describe(error))
    return go_to(f"/runs/{run_id}")


def _key_of(form: Fields) -> str | None:
    """A second click sends the same token and fields again, and must not start a second run."""
    return hashlib.sha256(repr(form.multi_items()).encode()).hexdigest() if "token" in form else None


def _home(request: Request, project: Project, problem: ProblemDetails | None) -> Response:
    return page(
        request,
        "home",
        problem.status if problem else 200,
        problem=problem,
        datasets=datasets.list_datasets(project, PageQuery(limit=_N_RECENT)),
        runs=runs.list_runs(project, RunQuery(limit=_N_RECENT)),
    )


def _dataset(
    request: Request, project: Project, dataset: Dataset, form: Fields, problem: ProblemDetails | None
) -> Response:
    return page(
        request,
        "dataset",
        problem.status if problem else 200,
        dataset=dataset,
        rows=datasets.read_rows(project, dataset.id, PageQuery(limit=3)).items,
        runs=runs.list_runs(project, RunQuery(limit=_N_RECENT, dataset_id=dataset.id)),
        form=form,
        token=secrets.token_hex(16),
        problem=problem,
    )
