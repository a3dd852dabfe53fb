"""Chooses and applies the interval for each metric, and the test for each pair."""

from collections.abc import Callable, Sequence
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
from foldwise.core.metrics.metric import Metric, Statistic, Summariser, Summary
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
        self._squared: dict[Summariser[Any], Any] = {}

    def needs_replicates(self, statistic: Statistic[Any]) -> bool:
        is_area = isinstance(statistic, Metric) and statistic.area_average is not None
        return not (self.uses_formulas and (statistic.is_proportion or is_area))

    def resample(self, statistics: Sequence[Statistic[Any]]) -> None:
        """Asking for all at once spares the draws and sorts that they share."""
        new = [statistic for statistic in statistics if statistic.name not in self._replicates]
        self._replicates |= self.resampler.replicates(self._place, new)

    def replicates(self, statistic: Statistic[Any]) -> Replicates:
        if statistic.name not in self._replicates:
            self.resample([statistic])
        return self._replicates[statistic.name]

    def resampled_ends(self, statistic: Statistic[Any], value: ArrayLike) -> tuple[Floats, Floats]:
        return bootstrap_ends(
            self.replicates(statistic), value, self.resampler.size, self.confidence, statistic.is_maximum
        )

    def wilson_ends(self, share: ArrayLike, weight: Floats, squared_weight: Floats) -> tuple[Floats, Floats]:
        return wilson(share, ratio(weight**2, squared_weight), self.confidence)

    def ends(self, statistic: Statistic[Any], value: ArrayLike) -> tuple[Floats, Floats, str]:
        """A share's resampled interval is never narrower than Wilson's, which is as sure as its rows can be."""
        if statistic.denominator is None:
            return *self.resampled_ends(statistic, value), method_name(self.resampler)
        weight = statistic.denominator(self.scorer.summary(statistic.summariser))
        lower, upper = self.wilson_ends(value, weight, self.squared(statistic.summariser, statistic.denominator))
        if not self.needs_replicates(statistic):
            return lower, upper, WILSON
        resampled = self.resampled_ends(statistic, value)
        return np.minimum(lower, resampled[0]), np.maximum(upper, resampled[1]), method_name(self.resampler)

    def squared(self, summariser: Summariser[Summary], weight_in: Callable[[Summary], Floats]) -> Floats:
        """A weight that a summary has, but under the rows' squared mass, from which an effective size follows."""
        rows = self.scorer.predictions
        if rows.is_even and rows.copies is None:
            return weight_in(self.scorer.summary(summariser)) * float(rows.weights[0] * rows.overlap)
        if summariser not in self._squared:
            self._squared[summariser] = summariser.recipe(rows).under(squared_mass(rows))
        return weight_in(self._squared[summariser])

    def interval(self, metric: Metric[Any], value: float) -> Bounds | None:
        predictions = self.scorer.predictions
        if not metric.has_interval:
            return None
        if metric.area_average is not None and self.uses_formulas:
            assert isinstance(predictions, ClassPredictions)
            bounds = area_interval(predictions, metric.area_average, value, self.confidence)
        else:
            lower, upper, method = self.ends(metric, value)
            bounds = Bounds(float(lower), float(upper), method)
        return bounds.settled(value, metric.limits(predictions))

    def compare(self, other: "Estimator", metric: Metric[Any], difference: float) -> Difference:
        """This candidate less the other."""

        def resampled() -> Difference:
            differences = self.replicates(metric) - other.replicates(metric)
            return bootstrap_difference(differences, difference, self.resampler, self.confidence)

        a, b = self.scorer.predictions, other.scorer.predictions
        if self.uses_formulas and isinstance(a, ClassPredictions) and isinstance(b, ClassPredictions):
            if metric.area_average is not None:
                return compare_areas(a, b, metric.area_average, difference, self.confidence, resampled)
            if metric.counts_right_rows and np.ptp(a.mass) == 0 and a.overlap == 1:
                is_counted = metric.direction == "maximize"
                hits = [(p.actual == p.predicted) == is_counted for p in (a, b)]
                return mcnemar(hits[0], hits[1], self.confidence)
        return resampled()


def estimators_of(
    candidates: Sequence[Predictions], *, confidence: float, resamples: int, seed: int, always_resample: bool = False
) -> list[Estimator]:
    """The candidates are predictions for the same rows."""
    scorers = [Scorer(candidate) for candidate in candidates]
    resampler = Resampler([scorer.predictions for scorer in scorers], resamples, seed)
    return [Estimator(scorer, resampler, place, confidence, always_resample) for place, scorer in enumerate(scorers)]
