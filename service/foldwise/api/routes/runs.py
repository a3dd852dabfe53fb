"""Runs: a collection for each kind, and the routes that all kinds share."""

from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field
from typing_extensions import TypeAliasType

from foldwise.api.dependencies import CallerPatience, CurrentProject, IdempotencyKey, Patience
from foldwise.api.errors import DATABASE_TROUBLE
from foldwise.api.files import file_route, send_file
from foldwise.api.following import LAST_EVENT_ID, stream_events, wait_for_end
from foldwise.api.routing import make_router
from foldwise.runs.protocol import RunKind
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.base import TableQuery
from foldwise.schemas.runs import UNFINISHED, RunBase, RunPage, RunQuery
from foldwise.services import runs
from foldwise.services.project import Project
from foldwise.services.submission import submit

router = make_router("/v1", "runs")

_any_run: Any = reduce(or_, (kind.run_type for kind in RUN_KINDS.values()))
Run = TypeAliasType("Run", Annotated[_any_run, Field(discriminator="kind")])

_EVENT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The events.", "content": {"text/event-stream": {"schema": {"type": "string"}}}},
    204: {"description": "`Last-Event-ID` shows that the caller has had the last event."},
}


async def _await_run(project: Project, run_id: str, patience: Patience, kind: str | None = None) -> RunBase:
    return await _wait_for(project, await run_in_threadpool(runs.get_run, project, run_id, kind), patience)


async def _wait_for(project: Project, run: RunBase, patience: Patience) -> RunBase:
    if run.status not in UNFINISHED or not patience.seconds:
        return run
    await wait_for_end(patience.watch, run.id, patience.seconds)
    try:
        return await run_in_threadpool(runs.get_run, project, run.id)
    except DATABASE_TROUBLE:
        # The run is stored, and a 503 would keep its id from the caller.
        return run


def _add_collection(kind: RunKind[Any]) -> None:
    async def create(
        body: Any, project: CurrentProject, patience: CallerPatience, response: Response, key: IdempotencyKey = None
    ) -> RunBase:
        accepted = await run_in_threadpool(lambda: runs.get_run(project, submit(project, kind, body, key)))
        run = await _wait_for(project, accepted, patience)
        response.headers["Location"] = f"{router.prefix}/{kind.collection}/{run.id}"
        if patience.seconds is not None and run.status not in UNFINISHED:
            response.status_code = 201
        return run

    async def get(id: str, project: CurrentProject, patience: CallerPatience) -> RunBase:
        return await _await_run(project, id, patience, kind.name)

    create.__annotations__["body"] = kind.request_type
    router.post(
        f"/{kind.collection}",
        name=f"create_{kind.name}",
        description=kind.description,
        status_code=202,
        response_model=kind.run_type,
        response_description="The run is stored, and will be carried out.",
        responses={201: {"model": kind.run_type, "description": "The run ended within `Prefer: wait`."}},
    )(create)
    router.get(
        f"/{kind.collection}/{{id}}",
        name=f"get_{kind.name}",
        description="The run, with its result once it has succeeded.",
        response_model=kind.run_type,
    )(get)


for _kind in RUN_KINDS.values():
    _add_collection(_kind)


@router.get("/runs")
def list_runs(query: Annotated[RunQuery, Query()], project: CurrentProject) -> RunPage:
    """Runs of every kind, newest first, without their results."""
    return runs.list_runs(project, query)


@router.get("/runs/{id}", response_model=Run)
async def get_run(id: str, project: CurrentProject, patience: CallerPatience) -> RunBase:
    """A run of any kind."""
    return await _await_run(project, id, patience)


@router.get("/runs/{id}/events", response_class=Response, responses=_EVENT_RESPONSES)
async def stream_run_events(
    id: str,
    project: CurrentProject,
    request: Request,
    last_event_id: Annotated[str | None, Header(alias="Last-Event-ID")] = None,
) -> Response:
    """Server-sent events whose data is `{id, status, progress}`: `progress` at once and at each change, then `end`."""
    # A browser reconnects whenever a stream closes, until it gets a 204.
    if await run_in_threadpool(runs.has_ended, project, id) and last_event_id == LAST_EVENT_ID:
        return Response(status_code=204)
    events = stream_events(request.app.state.watch, id, lambda: request.app.state.gate.admit(request))
    unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return StreamingResponse(events, media_type="text/event-stream", headers=unbuffered)


@router.post("/runs/{id}/cancel", response_model=Run)
def cancel_run(id: str, project: CurrentProject) -> RunBase:
    """Stops a run that is queued or running."""
    return runs.cancel_run(project, id)


@router.delete("/runs/{id}", status_code=204)
def delete_run(id: str, project: CurrentProject) -> None:
    """Deletes a run that has ended. Its model and its dataset stay."""
    runs.delete_run(project, id)


@router.get("/runs/{id}/predictions", **file_route("json", "csv", "parquet"))
def download_run_predictions(id: str, query: Annotated[TableQuery, Query()], project: CurrentProject) -> Response:
    """Each row's prediction; for a cross-validation, the out-of-fold ones. `row` counts from 0."""
    return send_file(runs.download_table(project, id, "predictions", query.format))


@router.get("/runs/{id}/folds", **file_route("json", "csv", "parquet"))
def download_run_folds(id: str, query: Annotated[TableQuery, Query()], project: CurrentProject) -> Response:
    """Every fold of a cross-validation with its scores, however many there are."""
    return send_file(runs.download_table(project, id, "folds", query.format))
