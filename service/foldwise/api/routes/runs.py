"""Runs: a collection for each kind, and the routes that all kinds share."""

from functools import partial, reduce
from operator import or_
from typing import Annotated, Any

from fastapi import Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field
from typing_extensions import TypeAliasType

from foldwise.api.bounding import Handler, answer_with
from foldwise.api.dependencies import CallerPatience, CurrentProject, IdempotencyKey, caller_patience
from foldwise.api.errors import DATABASE_TROUBLE, ProblemError
from foldwise.api.files import file_route, send_file
from foldwise.api.following import LAST_EVENT_ID, stream_events, wait_for_end
from foldwise.api.routing import StrictRoute, make_router
from foldwise.errors import TooManyError
from foldwise.runs.protocol import RunKind
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.base import TableQuery
from foldwise.schemas.runs import UNFINISHED, RunBase, RunPage, RunQuery
from foldwise.services import runs
from foldwise.services.project import Project
from foldwise.services.submission import submit

# Names a reply's run while it is unfinished. It goes no further than `WaitingRoute`.
_UNFINISHED_RUN = "Foldwise-Unfinished-Run"


class WaitingRoute(StrictRoute):
    """Does the waiting that `Prefer` asks for once the route has answered, so that it holds no process or thread."""

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def handle_patiently(request: Request) -> Response:
            patience = await caller_patience(request, request.headers.get("Prefer"))
            at_once = await handle(request)
            # In a call process the header stays, for the API process to act on.
            if patience.watch is None or (run_id := at_once.headers.get(_UNFINISHED_RUN)) is None:
                return at_once
            del at_once.headers[_UNFINISHED_RUN]
            if not patience.seconds:
                return at_once
            await wait_for_end(patience.watch, run_id, patience.seconds)
            try:
                later = await answer_with(request, partial(_send_run, run_id, at_once.headers.get("Location")))
            except (*DATABASE_TROUBLE, ProblemError, TooManyError):
                # The run is stored, and a refusal would keep its id from the caller.
                return at_once
            return at_once if later.status_code == 503 else later

        return handle_patiently


router = make_router("/v1", "runs", WaitingRoute)

_any_run: Any = reduce(or_, (kind.run_type for kind in RUN_KINDS.values()))
Run = TypeAliasType("Run", Annotated[_any_run, Field(discriminator="kind")])

_EVENT_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The events.", "content": {"text/event-stream": {"schema": {"type": "string"}}}},
    204: {"description": "`Last-Event-ID` shows that the caller has had the last event."},
}


def _send_run(run_id: str, location: str | None, project: Project) -> Response:
    """A `location` says that this request made the run."""
    run = runs.get_run(project, run_id)
    status = 200 if location is None else 202 if run.status in UNFINISHED else 201
    headers = {"Location": location} if location else None
    return Response(run.model_dump_json(by_alias=True), status, headers, "application/json")


def _marked(run: RunBase, response: Response) -> RunBase:
    if run.status in UNFINISHED:
        response.headers[_UNFINISHED_RUN] = run.id
    return run


def _add_collection(kind: RunKind[Any]) -> None:
    def create(
        body: Any, project: CurrentProject, patience: CallerPatience, response: Response, key: IdempotencyKey = None
    ) -> RunBase:
        run = runs.get_run(project, submit(project, kind, body, key))
        response.headers["Location"] = f"{router.prefix}/{kind.collection}/{run.id}"
        if patience.seconds is not None and run.status not in UNFINISHED:
            response.status_code = 201
        return _marked(run, response)

    def get(id: str, project: CurrentProject, _patience: CallerPatience, response: Response) -> RunBase:
        return _marked(runs.get_run(project, id, kind.name), response)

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
def get_run(id: str, project: CurrentProject, _patience: CallerPatience, response: Response) -> RunBase:
    """A run of any kind."""
    return _marked(runs.get_run(project, id), response)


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
