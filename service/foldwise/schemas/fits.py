"""A fit: one model on all rows, stored."""

from typing import Literal

from pydantic import Field

from foldwise.schemas.base import Reply
from foldwise.schemas.models import Model
from foldwise.schemas.reports import Report
from foldwise.schemas.runs import RunBase
from foldwise.schemas.training import TrainingProblem


class FitRequest(TrainingProblem):
    frequency: str | None = Field(default=None, description="A column of whole counts. A row stands for so many rows.")


class FitResult(Reply):
    model_id: str
    model: Model
    train: Report = Field(description="On the rows that the model learnt from, so it flatters the model.")


class FitRun(RunBase):
    kind: Literal["fit"]
    request: FitRequest
    result: FitResult | None
