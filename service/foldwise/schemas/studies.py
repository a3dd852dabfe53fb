"""Studies: searches whose candidates the caller scores."""

from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from foldwise.schemas.base import WHOLE, Name, Reply, Request, Warning, problem
from foldwise.schemas.search import Search, Space, Trial


class StudyRequest(Request):
    name: Name | None = None
    space: Space
    search: Search
    direction: Literal["minimize", "maximize"]
    seed: Annotated[int, Field(ge=0, le=2**63 - 1), WHOLE] = 0
    trial_timeout_seconds: float = Field(
        default=3600, gt=0, le=1e9, description="A trial that has had no answer for this long is handed out again."
    )


class Study(Reply):
    id: str
    name: str | None
    space: Space
    search: Search
    direction: Literal["minimize", "maximize"]
    seed: int
    trial_timeout_seconds: float
    status: Literal["open", "finished"] = Field(description="Finished when nothing is left to try or to answer.")
    best: Trial | None = Field(description="The best completed trial; of equals, the one with the lowest number.")
    n_trials: int = Field(description="All that have been handed out, whether completed, failed or pending.")
    n_completed: int
    n_failed: int
    n_pending: int
    max_trials: int = Field(description="The most that the search can make. Hill climbing may end sooner.")
    warnings: list[Warning]
    created_at: datetime
    finished_at: datetime | None


class StudyPage(Reply):
    items: list[Study]
    next_cursor: str | None


class TrialRequest(Request):
    client_id: Name | None = Field(default=None, description="A client that has a trial pending gets that one again.")


class NextTrial(Reply):
    trial: Trial | None = Field(description="Null while `finished` is false means: ask again after pending results.")
    finished: bool


class TrialResult(Request):
    """Either a `value` or `failed: true`."""

    value: float | None = None
    failed: bool = False

    @model_validator(mode="after")
    def _take_one(self) -> Self:
        if self.failed == (self.value is not None):
            raise problem("invalid_result", "Give either a finite `value` or, if there is none, `failed: true`.")
        return self
