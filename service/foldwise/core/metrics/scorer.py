"""Applies metrics to one set of predictions, sharing the work that they have in common."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.metrics.metric import Metric, Summariser, Summary, UndefinedError
from foldwise.core.predictions import Predictions


@dataclass(frozen=True)
class Score:
    """A value, or the reason that there is none."""

    value: float | None
    undefined: str | None = None
    left_out: list[str] = field(default_factory=list)


class Scorer:
    def __init__(self, predictions: Predictions) -> None:
        self.predictions = predictions.weighty()
        self._summaries: dict[Summariser[Any], Any] = {}

    @np.errstate(all="ignore")
    def summary(self, summariser: Summariser[Summary]) -> Summary:
        if not len(self.predictions):
            raise UndefinedError("There is no row with any weight to score.")
        if summariser not in self._summaries:
            self._summaries[summariser] = summariser(self.predictions).under(self.predictions.mass)
        summary: Summary = self._summaries[summariser]
        return summary

    @np.errstate(all="ignore")
    def score(self, metric: Metric[Any]) -> Score:
        try:
            summary = self.summary(metric.summariser)
            value = float(within_bounds(metric, metric.compute(summary)))
        except UndefinedError as reason:
            return Score(None, str(reason))
        if np.isnan(value):
            return Score(None, metric.why_undefined(summary))
        return Score(value, left_out=metric.left_out(summary) if metric.left_out else [])


@np.errstate(all="ignore")
def score_under(masses: Floats, metrics: Sequence[Metric[Any]], predictions: Predictions) -> Floats:
    """Metrics × weightings: the value under each row of `masses`, NaN where there is none."""
    summarise = cache(lambda summariser: summariser(predictions).under(masses))
    values = np.full((len(metrics), len(masses)), np.nan)
    for index, metric in enumerate(metrics):
        with suppress(UndefinedError):
            values[index] = within_bounds(metric, metric.compute(summarise(metric.summariser)))
    return values


def within_bounds(metric: Metric[Any], values: Floats) -> Floats:
    """Rounding can carry a perfect score just past its bound, and overflow is no value at all."""
    return np.where(np.isfinite(values), np.clip(values, *metric.bounds), np.nan)
