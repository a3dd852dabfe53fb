"""A tuning's trials, at any time in its life."""

from foldwise.schemas.base import PageQuery
from foldwise.schemas.search import TrialPage
from foldwise.schemas.tunings import TrialsSoFar, TuningRun
from foldwise.services.project import Project
from foldwise.services.runs import get_run
from foldwise.store import so_far
from foldwise.store.paging import invalid_cursor


def list_trials(project: Project, run_id: str, query: PageQuery) -> TrialPage:
    # In this order, since the result replaces the trials so far.
    with project.store.database.read() as connection:
        stored = so_far.get(connection, project.id, run_id)
    run = get_run(project, run_id, "tuning")
    assert isinstance(run, TuningRun)
    trials = run.result.trials if run.result else TrialsSoFar.model_validate(stored or {"trials": []}).trials
    if run.finished_at:
        trials = [trial for trial in trials if trial.status != "pending"]
    cursor = query.cursor or str(len(trials))
    if not (cursor.isascii() and cursor.isdigit()):
        raise invalid_cursor()
    page = trials[: int(cursor)][::-1][: query.limit]
    return TrialPage(items=page, next_cursor=str(page[-1].number) if page and page[-1].number else None)
