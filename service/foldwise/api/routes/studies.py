"""Studies: searches for a model that lives elsewhere."""

from typing import Annotated

from fastapi import Query, Response

from foldwise.api.dependencies import CurrentProject, IdempotencyKey
from foldwise.api.routing import make_router
from foldwise.schemas.base import PageQuery
from foldwise.schemas.search import Trial, TrialPage
from foldwise.schemas.studies import NextTrial, Study, StudyPage, StudyRequest, TrialRequest, TrialResult
from foldwise.services import studies

router = make_router("/v1/studies", "studies")


@router.post("", status_code=201)
def create_study(body: StudyRequest, project: CurrentProject, response: Response, key: IdempotencyKey = None) -> Study:
    """Starts a search whose candidates you score yourself: ask for a trial, try it, and tell its result."""
    study = studies.create_study(project, body, key)
    response.headers["Location"] = f"{router.prefix}/{study.id}"
    return study


@router.get("")
def list_studies(query: Annotated[PageQuery, Query()], project: CurrentProject) -> StudyPage:
    """Studies, newest first."""
    return studies.list_studies(project, query)


@router.get("/{id}")
def get_study(id: str, project: CurrentProject) -> Study:
    """A study, with its best trial so far."""
    return studies.get_study(project, id)


@router.delete("/{id}", status_code=204)
def delete_study(id: str, project: CurrentProject) -> None:
    """Deletes a study and its trials, whether or not it has finished."""
    studies.delete_study(project, id)


@router.post("/{id}/trials")
def ask_trial(
    id: str, project: CurrentProject, body: TrialRequest | None = None, key: IdempotencyKey = None
) -> NextTrial:
    """The trial to try next: the client's own pending one, else one whose time is up, else a new one."""
    return studies.ask(project, id, body.client_id if body else None, key)


@router.put("/{id}/trials/{number}")
def tell_trial(id: str, number: int, body: TrialResult, project: CurrentProject) -> Trial:
    """Records a trial's value, or that it failed. The same answer may be sent again; another one gets a 409."""
    return studies.tell(project, id, number, body)


@router.get("/{id}/trials")
def list_study_trials(id: str, query: Annotated[PageQuery, Query()], project: CurrentProject) -> TrialPage:
    """A study's trials, newest first."""
    return studies.list_trials(project, id, query)
