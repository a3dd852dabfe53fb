"""Chooses and applies the interval for each metric, and the test for each pair."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Floats, ratio
from foldwise.core.inference.bootstrap import bootstrap_difference, bootstrap_ends, method_name
from foldwise.core.inference.bounds import Bounds, Difference
from foldwise.core.inference.delong import area_interval, compare_areas
from foldwise.core.inference.proportions import WILSON, mcnemar, wilson
from foldwise.core.inference.resampler import Replicates, Resampler
from foldwise.core.inference.sizes import squared_mass
from foldwise.core.metrics.confusion import Confusion, summarise_confusion
from foldwise.core.metrics.metric import Metric, Statistic
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, Predictions


class Estimator:
    """How sure one candidate's scores are. Make them with `estimators_of`, so that they are paired."""

    def __init__(
        self, scorer: Scorer, resampler: Resampler, place: int, confidence: float, always_resample: bool
    ) -> None:
        self.scorer, self.resampler, self.confidence = scorer, resampler, confidence
        self.uses_formulas = not (always_resample or resampler.is_grouped)
        self._place = place
        self._replicates: dict[str, Replicates] = {}

    def needs_replicates(self, metric: Metric[Any]) -> bool:
        has_formula = metric.denominator is not None or metric.area_average is not None
        return metric.has_interval and not (has_formula and self.uses_formulas)

    def resample(self, statistics: Sequence[Statistic[Any]]) -> None:
        """Asking for all at once spares the draws and sorts that they share."""
        new = [statistic for statistic in statistics if statistic.name not in self._replicates]
        self._replicates |= self.resampler.replicates(self._place, new)

    def replicates(self, statistic: Statistic[Any]) -> Replicates:
        self.resample([statistic])
        return self._replicates[statistic.name]

    def resampled_ends(self, statistic: Statistic[Any], value: ArrayLike) -> tuple[Floats, Floats]:
        return bootstrap_ends(
            self.replicates(statistic), value, self.resampler.size, self.confidence, statistic.is_maximum
        )

    def wilson_ends(self, share: ArrayLike, weight: Floats, squared_weight: Floats) -> tuple[Floats, Floats]:
        return wilson(share, ratio(weight**2, squared_weight), self.confidence)

    @cached_property
    def squared_confusion(self) -> Confusion:
        """Its sums are the `squared_weight` of the same sums of the confusion counts."""
        predictions = self.scorer.predictions
        assert isinstance(predictions, ClassPredictions)
        return summarise_confusion(predictions).under(squared_mass(predictions))

    def interval(self, metric: Metric[Any], value: float) -> Bounds | None:
        predictions = self.scorer.predictions
        if not metric.has_interval:
            return None
        if self.needs_replicates(metric):
            lower, upper = self.resampled_ends(metric, value)
            bounds = Bounds(float(lower), float(upper), method_name(self.resampler))
        elif metric.denominator is not None:
            weight = metric.denominator(self.scorer.summary(metric.summariser))
            lower, upper = self.wilson_ends(value, weight, metric.denominator(self.squared_confusion))
            bounds = Bounds(float(lower), float(upper), WILSON)
        else:
            assert isinstance(predictions, ClassPredictions)
            assert metric.area_average is not None
            bounds = area_interval(predictions, metric.area_average, value, self.confidence)
        return bounds.settled(value, metric.bounds)

    def compare(self, other: "Estimator", metric: Metric[Any], difference: float) -> Difference:
        """This candidate less the other."""
        return self._compare_by_formula(other, metric, difference) or bootstrap_difference(
            self.replicates(metric) - other.replicates(metric), difference, self.resampler, self.confidence
        )

    def _compare_by_formula(self, other: "Estimator", metric: Metric[Any], difference: float) -> Difference | None:
        a, b = self.scorer.predictions, other.scorer.predictions
        if not (self.uses_formulas and isinstance(a, ClassPredictions) and isinstance(b, ClassPredictions)):
            return None
        if metric.area_average is not None:
            return compare_areas(a, b, metric.area_average, difference, self.confidence)
        if metric.counts_right_rows and np.ptp(a.mass) == 0 and a.overlap == 1:
            counted = np.equal if metric.direction == "maximize" else np.not_equal
            return mcnemar(
                counted(a.actual, np.asarray(a.predicted)), counted(b.actual, np.asarray(b.predicted)), self.confidence
            )
        return None


def estimators_of(
    candidates: Sequence[Predictions], *, confidence: float, resamples: int, seed: int, always_resample: bool = False
) -> list[Estimator]:
    """The candidates are predictions for the same rows."""
    scorers = [Scorer(candidate) for candidate in candidates]
    resampler = Resampler([scorer.predictions for scorer in scorers], resamples, seed)
    return [Estimator(scorer, resampler, place, confidence, always_resample) for place, scorer in enumerate(scorers)]
