"""Applies metrics to one set of predictions, sharing the work that they have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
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
        self._prepared: dict[Summariser[Any], Callable[[Floats], Any]] = {}
        self._summaries: dict[Summariser[Any], Any] = {}

    def summary(self, summariser: Summariser[Summary]) -> Summary:
        if summariser not in self._summaries:
            self._summaries[summariser] = self.prepared(summariser)(self.predictions.mass)
        summary: Summary = self._summaries[summariser]
        return summary

    def prepared(self, summariser: Summariser[Summary]) -> Callable[[Floats], Summary]:
        if not len(self.predictions):
            raise UndefinedError("No row has any weight.")
        if summariser not in self._prepared:
            self._prepared[summariser] = summariser(self.predictions)
        return self._prepared[summariser]

    @np.errstate(all="ignore")
    def score(self, metric: Metric[Any]) -> Score:
        try:
            summary = self.summary(metric.summariser)
            value = float(_within_bounds(metric, metric.compute(summary)))
        except UndefinedError as reason:
            return Score(None, str(reason))
        if np.isnan(value):
            return Score(None, metric.why_undefined(summary))
        return Score(value, left_out=metric.left_out(summary) if metric.left_out else [])

    @np.errstate(all="ignore")
    def reweighted(self, metrics: Sequence[Metric[Any]], masses: Floats) -> Floats:
        """Metrics × weightings: the value under each row of `masses`, NaN where there is none."""
        summaries: dict[Summariser[Any], Any] = {}
        values = np.full((len(metrics), len(masses)), np.nan)
        for index, metric in enumerate(metrics):
            try:
                if metric.summariser not in summaries:
                    summaries[metric.summariser] = self.prepared(metric.summariser)(masses)
                values[index] = _within_bounds(metric, metric.compute(summaries[metric.summariser]))
            except UndefinedError:
                continue
        return values


def _within_bounds(metric: Metric[Any], values: Floats) -> Floats:
    """Rounding can carry a perfect score just past its bound, and overflow is no value at all."""
    return np.where(np.isfinite(values), np.clip(values, *metric.bounds), np.nan)
