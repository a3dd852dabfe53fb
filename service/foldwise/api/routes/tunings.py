"""What a tuning has beside the routes of every run."""

from typing import Annotated

from fastapi import Query

from foldwise.api.dependencies import CurrentProject
from foldwise.api.routing import make_router
from foldwise.schemas.base import PageQuery
from foldwise.schemas.search import TrialPage
from foldwise.services import tunings

router = make_router("/v1/tunings", "runs")


@router.get("/{id}/trials")
def list_tuning_trials(id: str, query: Annotated[PageQuery, Query()], project: CurrentProject) -> TrialPage:
    """A tuning's trials, newest first: while it runs, and after a failure or a cancel too."""
    return tunings.list_trials(project, id, query)
