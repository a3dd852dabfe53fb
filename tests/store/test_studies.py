"""Studies on each database: many clients and processes at once, lost clients, restarts and projects."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from sqlalchemy import update

from foldwise.core.search.plan import Plan
from foldwise.errors import ConflictError, NotFoundError
from foldwise.schemas.base import PageQuery
from foldwise.schemas.studies import StudyRequest, TrialResult
from foldwise.services import studies
from foldwise.services.built_ins import open_project
from foldwise.services.project import Project
from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.store.study_tables import study_trials
from tests.support.searching import floats, ints, plan_of, run_search, wavy

SPACE = {"p": floats(0, 10, step=0.5)}


@pytest.fixture
def twin(project, store_settings, monkeypatch):
    """The project as another process has it: its own connections, and no turns taken with this one."""
    monkeypatch.setattr(studies, "_turns", SimpleNamespace(setdefault=lambda _, lock: lock))
    with closing(Store.open(Settings(**store_settings))) as store:
        yield Project(store, project.id)


def create(project, space=SPACE, kind="grid", **search):
    request = StudyRequest(space=space, search={"kind": kind, **search}, direction="maximize")
    return studies.create_study(project, request, None).id


def ask(project, study_id, client_id=None, key=None):
    return studies.ask(project, study_id, client_id, key)


def work(project, study_id, client_id=None, most=None):
    done = []
    while len(done) != most and not (reply := ask(project, study_id, client_id)).finished:
        if trial := reply.trial:
            done.append(studies.tell(project, study_id, trial.number, TrialResult(value=wavy(**trial.params))))
        else:
            time.sleep(0.01)
    return done


def at_once(call, projects):
    barrier = threading.Barrier(len(projects))

    def start(place):
        barrier.wait()
        return call(projects[place], place)

    with ThreadPoolExecutor(len(projects)) as pool:
        return list(pool.map(start, range(len(projects))))


@pytest.mark.parametrize("search", [{"kind": "hill_climbing", "restarts": 21}, {"kind": "bayesian"}])
def test_many_clients_try_each_candidate_once(project, twin, search):
    study_id = create(project, **search)
    shares = at_once(lambda own, place: work(own, study_id, f"client {place}"), [project, twin] * 2)
    done = [trial for share in shares for trial in share]
    assert sorted(trial.number for trial in done) == list(range(21))
    assert sorted(trial.params["p"] for trial in done) == [half / 2 for half in range(21)]
    study = studies.get_study(project, study_id)
    assert (study.status, study.n_completed, study.best.params) == ("finished", 21, {"p": 4})


def test_of_requests_that_race_one_counts(project, twin):
    study_id, both = create(project), [project, twin] * 3
    assert {r.trial.number for r in at_once(lambda own, _: ask(own, study_id, "same"), both)} == {0}
    assert {r.trial.number for r in at_once(lambda own, _: ask(own, study_id, key="same"), both)} == {1}

    def tell(own, place):
        try:
            return studies.tell(own, study_id, 0, TrialResult(value=place))
        except ConflictError:
            return None

    (accepted,) = filter(None, at_once(tell, both))
    study = studies.get_study(project, study_id)
    assert (study.best, study.n_trials, study.n_completed) == (accepted, 2, 1)


def test_others_can_write_while_the_search_thinks(project, twin, monkeypatch):
    study_id, think = create(project), Plan.ask

    def think_slowly(plan, trials):
        monkeypatch.setattr(Plan, "ask", think)
        assert [trial.params for trial in work(twin, study_id, most=1)] == [{"p": 0}]
        return think(plan, trials)

    monkeypatch.setattr(Plan, "ask", think_slowly)
    assert ask(project, study_id).trial.params == {"p": 0.5}


def test_a_trial_that_is_never_answered_is_handed_out_again(project):
    def let_pass(seconds):
        with project.store.database.write() as connection:
            connection.execute(update(study_trials).values(handed_out_at=study_trials.c.handed_out_at - seconds))

    study_id = create(project, {"n": ints(1, 2)})
    lost, slow = ask(project, study_id, "lost").trial, ask(project, study_id, "slow").trial
    let_pass(3000)
    assert ask(project, study_id, "new").trial is None
    assert ask(project, study_id, "slow").trial == slow
    let_pass(700)
    assert ask(project, study_id, "new").trial == lost
    assert ask(project, study_id, "lost").trial is None
    assert studies.tell(project, study_id, lost.number, TrialResult(value=1)).status == "completed"


def test_a_study_goes_on_in_another_process_as_it_would_have(project, twin):
    space = {"p": floats(0.1, 10, log=True)}
    study_id, plan = create(project, space, "bayesian", trials=8), plan_of(space, "bayesian", "maximize", trials=8)
    done = work(project, study_id, most=4) + work(twin, study_id)
    assert [trial.params for trial in done] == [plan.params(trial) for trial in run_search(plan, wavy)]


def test_a_study_of_another_project_does_not_exist(store, project):
    study_id, other = create(project), open_project(store, "other")
    ask(project, study_id)
    for call in [
        lambda: studies.get_study(other, study_id),
        lambda: studies.list_trials(other, study_id, PageQuery()),
        lambda: ask(other, study_id),
        lambda: studies.tell(other, study_id, 0, TrialResult(value=1)),
        lambda: studies.delete_study(other, study_id),
    ]:
        with pytest.raises(NotFoundError, match="no study"):
            call()
    assert studies.list_studies(other, PageQuery()).items == []
