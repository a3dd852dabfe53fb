"""Reading, cancelling and deleting runs."""

import math
from contextlib import suppress
from typing import get_args

from sqlalchemy.exc import DBAPIError

from foldwise.errors import ConflictError, InvalidInputError, NotFoundError
from foldwise.processes.allowance import spend
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.diagnoses import DiagnosisResult
from foldwise.schemas.pairs import Verdict
from foldwise.schemas.runs import UNFINISHED, RunBase, RunPage, RunQuery
from foldwise.services.headlines import sum_up
from foldwise.services.project import Project
from foldwise.services.stored_inputs import reading_content
from foldwise.store import checkpoints, idempotency, runs
from foldwise.tables.downloads import Download, to_download
from foldwise.tables.parquet_files import from_parquet
from foldwise.wording import quote, suggest

VERDICTS = (*get_args(Verdict), *get_args(DiagnosisResult.model_fields["verdict"].annotation))


def get_run(project: Project, run_id: str, kind: str | None = None) -> RunBase:
    with project.store.database.read() as connection:
        fields = runs.get(connection, project.id, run_id)
    own_kind = RUN_KINDS[fields["kind"]]
    if kind not in (None, own_kind.name):
        message = f"The run {run_id} is of kind {own_kind.name}. It is at `/v1/{own_kind.collection}/{run_id}`."
        raise NotFoundError("run_not_found", message)
    run = own_kind.run_type.model_validate(fields)
    return _with_headline(project, run) if _lacks_headline(run) else run


def _lacks_headline(run: RunBase) -> bool:
    return run.status == "succeeded" and run.headline is None


def _with_headline(project: Project, run: RunBase) -> RunBase:
    """A run that an earlier release stored gets its headline when it is first read."""
    summing_up = sum_up(run.id, run.kind, vars(run)["request"], vars(run)["result"])
    if summing_up["headline"]:
        # It can be worked out again, so a full disk need not stop a read.
        with suppress(DBAPIError), project.store.database.write() as connection:
            runs.sum_up(connection, run.id, **summing_up)
    return run.model_copy(update=summing_up)


def has_ended(project: Project, run_id: str) -> bool:
    with project.store.database.read() as connection:
        return runs.get_state(connection, project.id, run_id)["status"] not in UNFINISHED


def list_runs(project: Project, query: RunQuery) -> RunPage:
    if query.kind is not None and query.kind not in RUN_KINDS:
        message = f"There is no kind of run {quote(query.kind)}. {suggest(query.kind, RUN_KINDS)}"
        raise InvalidInputError("invalid_request", message, "kind")
    if query.verdict is not None and query.verdict not in VERDICTS:
        message = f"There is no verdict {quote(query.verdict)}. {suggest(query.verdict, VERDICTS)}"
        raise InvalidInputError("invalid_request", message, "verdict")
    with project.store.database.read() as connection:
        page = runs.page(connection, project.id, query)
    for listed in filter(_lacks_headline, page.items):
        with suppress(NotFoundError):
            run = get_run(project, listed.id)
            listed.verdict, listed.headline = run.verdict, run.headline
    return page


def cancel_run(project: Project, run_id: str) -> RunBase:
    """The run is cancelled at once. Its worker, whose writes no longer count, then kills its tasks."""
    with project.store.database.write(announce=True) as connection:
        status = runs.get_state(connection, project.id, run_id, lock="update")["status"]
        if status in UNFINISHED:
            runs.cancel(connection, run_id)
        elif status != "cancelled":
            raise ConflictError(
                "run_finished", f"The run {run_id} has already {status}, so there is nothing to cancel."
            )
        blob_keys = checkpoints.remove_all(connection, run_id)
    project.store.blobs.delete(blob_keys)
    return get_run(project, run_id)


def delete_run(project: Project, run_id: str) -> None:
    with project.store.database.write() as connection:
        state = runs.get_state(connection, project.id, run_id, lock="update")
        if state["status"] in UNFINISHED:
            raise ConflictError("run_unfinished", f"The run {run_id} is {state['status']}. Cancel it first.")
        runs.remove(connection, run_id)
        idempotency.forget(connection, project.id, run_id)
    project.store.blobs.delete(state["files"].values())


def download_table(project: Project, run_id: str, name: str, format_: str) -> Download:
    with project.store.database.read() as connection:
        state = runs.get_state(connection, project.id, run_id)
    if state["status"] != "succeeded":
        code = "run_unfinished" if state["status"] in UNFINISHED else "run_without_result"
        raise ConflictError(code, f"Only a run that has succeeded has {name}, and this one is {state['status']}.")
    if name not in state["files"]:
        raise NotFoundError("file_not_found", f"A run of kind {state['kind']} has no {name}.")
    # Nothing records how large the table is.
    spend(math.inf)
    with reading_content("run", run_id):
        return to_download(from_parquet(project.store.blobs.open(state["files"][name])), f"{run_id}_{name}", format_)
