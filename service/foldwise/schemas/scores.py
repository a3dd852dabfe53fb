"""Requests that are scored at once and not stored."""

from typing import Annotated

from pydantic import Field

from foldwise.schemas.base import Label, Labels, Numbers
from foldwise.schemas.reports import Classes, Cost, ReportOptions


class ClassificationScoreRequest(ReportOptions, Classes):
    actual: Labels
    predicted: Labels | None = None
    scores: Numbers | None = Field(default=None, description="Higher means more likely `positive`.")
    probabilities: dict[str, Numbers] | None = Field(default=None, description="A column for each label.")
    weights: Numbers | None = None


class ConfusionScoreRequest(ReportOptions):
    labels: Labels
    counts: list[list[Annotated[float, Field(ge=0, le=1e18)]]] = Field(description="counts[actual][predicted]")
    positive: Label | None = None
    ordinal: bool = False
    costs: Annotated[list[Cost], Field(min_length=1)] | None = None


class RegressionScoreRequest(ReportOptions):
    actual: Numbers
    predicted: Numbers
    weights: Numbers | None = None
