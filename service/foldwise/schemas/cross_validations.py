"""A cross-validation: how a way of fitting does on rows that it has not seen."""

from typing import Literal

from pydantic import Field

from foldwise.schemas.base import Reply
from foldwise.schemas.reports import Estimate, Report
from foldwise.schemas.runs import RunBase
from foldwise.schemas.training import ValidatedProblem


class CrossValidationRequest(ValidatedProblem):
    pass


class FoldResult(Reply):
    repeat: int = Field(description="From 1.")
    fold: int = Field(description="From 1.")
    n_train: int
    n_test: int
    metrics: dict[str, float | None]


class CrossValidationResult(Reply):
    metrics: dict[str, Estimate] = Field(description="Means over the folds' test rows.")
    train_metrics: dict[str, Estimate] = Field(description="The same over their training rows.")
    baseline: dict[str, float | None] = Field(description="The same for the best constant, chosen in training.")
    pooled: Report = Field(description="Of all out-of-fold predictions together.")
    folds: list[FoldResult]


class CrossValidationRun(RunBase):
    kind: Literal["cross_validation"]
    request: CrossValidationRequest
    result: CrossValidationResult | None
