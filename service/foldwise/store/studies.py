"""The rows of studies and of their trials. A trial is reached through its study, and so only within its project."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, delete, insert, select, update

from foldwise.core.search import protocol as core
from foldwise.core.search.space import Point
from foldwise.errors import NotFoundError
from foldwise.schemas.base import PageQuery, Warning
from foldwise.schemas.search import Trial, TrialPage
from foldwise.schemas.studies import Study, StudyPage, StudyRequest
from foldwise.store.database import clock
from foldwise.store.lookup import Lock, find_row
from foldwise.store.paging import fetch_page, invalid_cursor
from foldwise.store.reserve import make_room
from foldwise.store.store import now
from foldwise.store.study_tables import studies
from foldwise.store.study_tables import study_trials as trials
from foldwise.store.tables import idempotency_keys as keys
from foldwise.wording import count


def add(connection: Connection, project_id: str, study_id: str, request: StudyRequest, max_trials: int) -> None:
    row = {"id": study_id, "project_id": project_id, "request": request.model_dump(), "max_trials": max_trials}
    connection.execute(
        insert(studies).values(**row, n_trials=0, n_completed=0, n_failed=0, warnings=[], created_at=now())
    )


def get(connection: Connection, project_id: str, study_id: str, lock: Lock = None) -> Study:
    return _as_study(find_row(connection, studies, project_id, study_id, lock=lock))


def page(connection: Connection, project_id: str, query: PageQuery) -> StudyPage:
    rows, cursor = fetch_page(connection, studies, select(studies).where(studies.c.project_id == project_id), query)
    return StudyPage(items=[_as_study(row) for row in rows], next_cursor=cursor)


def finish(connection: Connection, study: Study, warnings: Sequence[Warning]) -> None:
    _change(connection, study, finished_at=now(), warnings=[warning.model_dump() for warning in warnings])


def remove(connection: Connection, project_id: str, study: Study) -> None:
    """With its trials, and the idempotency keys of both."""
    make_room(connection)
    connection.execute(delete(studies).where(studies.c.id == study.id))
    of_study = keys.c.resource_id.startswith(study.id, autoescape=True)
    connection.execute(delete(keys).where(keys.c.project_id == project_id, of_study))


def trial_resource(study: Study, number: int) -> str:
    """What an idempotency key stands for."""
    return f"{study.id}/trials/{number}"


def trial_of_resource(connection: Connection, study: Study, resource: str) -> Trial:
    return get_trial(connection, study, int(resource.rpartition("/")[2]))


def add_trial(
    connection: Connection, project_id: str, study: Study, trial: Trial, point: Point, client_id: str | None
) -> None:
    row = trial.model_dump(include={"number", "params", "phase", "status"})
    row |= {"project_id": project_id, "study_id": study.id, "point": point}
    connection.execute(insert(trials).values(**row, client_id=client_id, handed_out_at=clock(connection)))
    _change(connection, study, n_trials=studies.c.n_trials + 1)


def get_trial(connection: Connection, study: Study, number: int) -> Trial:
    # A number beyond the column's type would be an error of the database.
    found = _read(connection, _trials_of(study, trials.c.number == number)) if 0 <= number < study.max_trials else []
    if not found:
        message = f"The study has no trial {number}. It has handed out {count(study.n_trials, 'trial')}, from 0 on."
        raise NotFoundError("trial_not_found", message)
    return found[0]


def find_unanswered(connection: Connection, study: Study, client_id: str | None) -> Trial | None:
    """The client's own pending trial or, failing that, the first whose time is up."""
    own = [] if client_id is None else [trials.c.client_id == client_id]
    overdue = trials.c.handed_out_at <= clock(connection) - study.trial_timeout_seconds
    for condition in (*own, overdue):
        query = _trials_of(study, trials.c.status == "pending", condition).order_by(trials.c.number)
        if found := _read(connection, query.limit(1)):
            return found[0]
    return None


def hand_out_again(connection: Connection, study: Study, trial: Trial, client_id: str | None) -> None:
    _change_trial(connection, study, trial, client_id=client_id, handed_out_at=clock(connection))


def answer(connection: Connection, study: Study, trial: Trial, is_best: bool) -> None:
    _change_trial(connection, study, trial, status=trial.status, value=trial.value)
    counter = studies.c.n_completed if trial.status == "completed" else studies.c.n_failed
    _change(connection, study, **{counter.name: counter + 1}, **({"best": trial.model_dump()} if is_best else {}))


def trial_page(connection: Connection, study: Study, query: PageQuery) -> TrialPage:
    """Newest first. The cursor is the number of the last trial seen."""
    cursor = query.cursor or str(study.n_trials)
    if not (cursor.isascii() and cursor.isdigit() and int(cursor) <= study.n_trials):
        raise invalid_cursor()
    earlier = _trials_of(study, trials.c.number < int(cursor)).order_by(trials.c.number.desc())
    items = _read(connection, earlier.limit(query.limit))
    return TrialPage(items=items, next_cursor=str(items[-1].number) if items and items[-1].number else None)


def history(connection: Connection, study: Study) -> list[core.Trial]:
    """The trials that the study had when it was read, as a search takes them."""
    query = _trials_of(study, trials.c.number < study.n_trials).order_by(trials.c.number)
    rows = connection.execute(query.with_only_columns(trials.c.point, trials.c.phase, trials.c.status, trials.c.value))
    return [core.Trial(tuple(point), phase, status, value) for point, phase, status, value in rows]


def _as_study(row: RowMapping) -> Study:
    status = "open" if row["finished_at"] is None else "finished"
    n_pending = row["n_trials"] - row["n_completed"] - row["n_failed"]
    return Study.model_validate({**row, **row["request"], "status": status, "n_pending": n_pending})


def _trials_of(study: Study, *conditions: ColumnElement[bool]) -> Select[Any]:
    return select(trials).where(trials.c.study_id == study.id, *conditions)


def _read(connection: Connection, query: Select[Any]) -> list[Trial]:
    return [Trial.model_validate(dict(row)) for row in connection.execute(query).mappings()]


def _change(connection: Connection, study: Study, **values: Any) -> None:
    connection.execute(update(studies).where(studies.c.id == study.id).values(values))


def _change_trial(connection: Connection, study: Study, trial: Trial, **values: Any) -> None:
    own = (trials.c.study_id == study.id) & (trials.c.number == trial.number)
    connection.execute(update(trials).where(own).values(values))
