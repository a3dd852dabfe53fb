"""An evaluation: the scores of a dataset's prediction columns, or of a stored model on it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from foldwise.schemas.base import Name, Reply, Request, problem
from foldwise.schemas.reports import Estimate, Report
from foldwise.schemas.runs import RunBase, RunRequest


class Source(Request):
    """Where predictions come from: columns of the data, by name, or a stored model."""

    predicted: str | None = None
    scores: str | None = None
    probabilities: dict[str, str] | None = Field(default=None, description="From each label to its column.")
    model_id: Name | None = None
    threshold: float | None = Field(default=None, description="A row is positive when its score is above it.")

    @model_validator(mode="after")
    def _columns_or_model(self) -> Self:
        if bool(self.columns) == (self.model_id is not None):
            message = "Name prediction columns (`predicted`, `scores`, `probabilities`) or a `model_id`, not both."
            raise problem("invalid_source", message)
        return self

    @property
    def columns(self) -> dict[str, str]:
        """By the field that names each."""
        named = {"predicted": self.predicted, "scores": self.scores}
        named |= {f"probabilities.{label}": column for label, column in (self.probabilities or {}).items()}
        return {field: column for field, column in named.items() if column is not None}


class Scored(RunRequest):
    on_missing: Literal["refuse", "drop"] = Field(
        default="refuse", description="What to do with rows that lack a cell which scoring needs."
    )


class EvaluationRequest(Source, Scored):
    pass


class EvaluationResult(Reply):
    report: Report
    metrics: dict[str, Estimate]


class EvaluationRun(RunBase):
    kind: Literal["evaluation"]
    request: EvaluationRequest
    result: EvaluationResult | None
