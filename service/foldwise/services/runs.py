"""Reading, cancelling and deleting runs."""

from foldwise.errors import ConflictError, InvalidInputError, NotFoundError
from foldwise.runs.registry import RUN_KINDS
from foldwise.schemas.runs import UNFINISHED, RunBase, RunPage, RunQuery
from foldwise.services.inputs import reading_content
from foldwise.services.project import Project
from foldwise.store import checkpoints, idempotency, runs
from foldwise.tables.parquet_files import from_parquet
from foldwise.tables.writing import File, to_file
from foldwise.wording import quote, suggest


def get_run(project: Project, run_id: str, kind: str | None = None) -> RunBase:
    with project.store.database.read() as connection:
        fields = runs.get(connection, project.id, run_id)
    own_kind = RUN_KINDS[fields["kind"]]
    if kind not in (None, own_kind.name):
        message = f"The run {run_id} is of kind {own_kind.name}. It is at `/v1/{own_kind.collection}/{run_id}`."
        raise NotFoundError("run_not_found", message)
    return own_kind.run_type.model_validate(fields)


def has_ended(project: Project, run_id: str) -> bool:
    with project.store.database.read() as connection:
        return runs.get_state(connection, project.id, run_id)["status"] not in UNFINISHED


def list_runs(project: Project, query: RunQuery) -> RunPage:
    if query.kind is not None and query.kind not in RUN_KINDS:
        message = f"There is no kind of run {quote(query.kind)}. {suggest(query.kind, RUN_KINDS)}"
        raise InvalidInputError("invalid_request", message, "kind")
    with project.store.database.read() as connection:
        return runs.page(connection, project.id, query)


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


def download_table(project: Project, run_id: str, name: str, format_: str) -> File:
    with project.store.database.read() as connection:
        state = runs.get_state(connection, project.id, run_id)
    if state["status"] != "succeeded":
        code = "run_unfinished" if state["status"] in UNFINISHED else "run_without_result"
        raise ConflictError(code, f"Only a run that has succeeded has {name}, and this one is {state['status']}.")
    if name not in state["files"]:
        raise NotFoundError("file_not_found", f"A run of kind {state['kind']} has no {name}.")
    with reading_content("run", run_id):
        return to_file(from_parquet(project.store.blobs.open(state["files"][name])), f"{run_id}_{name}", format_)
