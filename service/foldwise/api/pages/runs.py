"""The pages that list runs and studies, watch a run and show reports."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from foldwise.api.dependencies import CurrentProject
from foldwise.api.pages.replies import PageRoute, go_to, page
from foldwise.errors import ConflictError
from foldwise.reports.runs import describe_run
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.base import PageQuery
from foldwise.schemas.runs import RunQuery
from foldwise.services import reports, runs, studies

router = APIRouter(route_class=PageRoute)


@router.get("/runs")
def list_runs(request: Request, project: CurrentProject, query: Annotated[RunQuery, Query()]) -> Response:
    return page(request, "runs", listed=runs.list_runs(project, query), query=query, kinds=list(RUN_KINDS))


@router.get("/runs/{id}")
def show_run(id: str, request: Request, project: CurrentProject) -> Response:
    run = runs.get_run(project, id)
    context = reports.gather_context(project, run)
    return page(request, "run", run=run, dataset=context.dataset, document=reports.charged(describe_run(run, context)))


@router.post("/runs/{id}/cancel")
def cancel_run(id: str, project: CurrentProject) -> Response:
    # If it ended just now, its page says how.
    with suppress(ConflictError):
        runs.cancel_run(project, id)
    return go_to(f"/runs/{id}")


@router.get("/studies")
def list_studies(request: Request, project: CurrentProject, query: Annotated[PageQuery, Query()]) -> Response:
    return page(request, "studies", listed=studies.list_studies(project, query))


@router.get("/studies/{id}")
def show_study(id: str, request: Request, project: CurrentProject) -> Response:
    return page(request, "study", document=reports.study_report(project, id))
