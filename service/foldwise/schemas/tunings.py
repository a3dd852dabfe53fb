"""A tuning: a search for a model's best parameters, and an honest score of its result."""

from typing import Literal

from pydantic import Field

from foldwise.schemas.base import Reply
from foldwise.schemas.reports import Estimate
from foldwise.schemas.runs import RunBase
from foldwise.schemas.search import Search, Space, Trial
from foldwise.schemas.splits import Split
from foldwise.schemas.training import ValidatedProblem


class TuningRequest(ValidatedProblem):
    space: Space
    search: Search
    metric: str = Field(description="What the trials are judged by.")
    outer_split: Split | None = Field(default=None, description="Repeats the whole search in each of these folds.")


class TrialsSoFar(Reply):
    trials: list[Trial]


class TuningResult(Reply):
    best: Trial = Field(description="Its value flatters it, since it was chosen for that value.")
    simplest: Trial = Field(description="The one with fewest parameters within one standard error of `best`.")
    standard_error: float = Field(description="That one standard error.")
    honest: Estimate = Field(description="The best score, with the optimism of choosing taken out.")
    honest_method: str = Field(description="`bbc_cv` or `nested_cv`.")
    baseline: float | None = Field(description="What the best constant scores on the same folds.")
    trials: list[Trial]
    model_id: str = Field(description="The best trial's model, fitted on all rows.")


class TuningRun(RunBase):
    kind: Literal["tuning"]
    request: TuningRequest
    result: TuningResult | None
