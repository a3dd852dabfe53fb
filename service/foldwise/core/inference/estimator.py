"""Chooses and applies the interval for each metric."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from foldwise.core.arrays import Floats, ratio
from foldwise.core.inference.absent_classes import allow_for_absent_classes
from foldwise.core.inference.bootstrap import bootstrap_ends
from foldwise.core.inference.bounds import Bounds
from foldwise.core.inference.delong import area_interval
from foldwise.core.inference.jackknife import Jackknife, spread_of_rows
from foldwise.core.inference.large_samples import FORMS, LargeSample, median_error
from foldwise.core.inference.means import effective_size_of_share, mean_interval
from foldwise.core.inference.proportions import WILSON, clopper_pearson, wilson
from foldwise.core.inference.resampler import Replicates, Resampler
from foldwise.core.inference.sizes import squared_mass
from foldwise.core.inference.spread import FEWEST_UNITS, TIE, Spread
from foldwise.core.lazy import cached_property
from foldwise.core.metrics.metric import Metric, Statistic, Summariser, Summary
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions


@dataclass(frozen=True)
class Rigour:
    confidence: float
    always_resample: bool = False
    # Far out in the tails, Wilson's interval of a count of one or two falls short.
    has_exact_tails: bool = False


class Estimator:
    """How sure one candidate's scores are. Make them with `estimators_of`, so that they are paired.

    Rows that have both groups and periods are taken by groups. `crossed` then takes them by periods, and by the
    cells in which a group and a period meet.
    """

    def __init__(self, scorer: Scorer, resampler: Resampler, place: int, rigour: Rigour) -> None:
        self.scorer, self.resampler, self.place, self.rigour = scorer, resampler, place, rigour
        self.confidence = rigour.confidence
        self.uses_formulas = not (rigour.always_resample or resampler.is_grouped)
        self.crossed: list[Estimator] = []
        # Of each mean or difference that was given an interval, for the warning of heavy tails.
        self.spreads: dict[str, Spread] = {}
        self._replicates: dict[str, Replicates] = {}
        self._closed_forms: dict[str, Bounds | None] = {}
        self._shares: dict[object, Bounds] = {}
        self._squared: dict[Summariser[Any], Any] = {}

    def name_of(self, method: str) -> str:
        """The method's name, with the units that it takes."""
        rows = self.scorer.predictions
        if rows.groups is None:
            return "johnson_t" if method == "jackknife" else method
        return f"{'two_way' if self.crossed else 'cluster' if rows.periods is None else 'block'}_{method}"

    def takes_losses(self, statistic: Statistic[Any]) -> bool:
        return isinstance(statistic, Metric) and statistic.by_row is not None and not self.rigour.always_resample

    def needs_replicates(self, statistic: Statistic[Any]) -> bool:
        if isinstance(statistic, Metric) and self._closed_form(statistic):
            return False
        is_area = isinstance(statistic, Metric) and statistic.area_average is not None
        return not (self.takes_losses(statistic) or (self.uses_formulas and (statistic.is_proportion or is_area)))

    def _closed_form(self, metric: Metric[Any]) -> Bounds | None:
        name, rows = metric.usual_name, self.scorer.predictions
        if self.uses_formulas and name not in self._closed_forms:
            bounds = None
            if name == "median_absolute_error" and self.scorer.score(metric).value is not None:
                bounds = median_error(cast(NumberPredictions, rows), self.confidence)
            elif name in FORMS and len(rows.support) == 2 and (value := self.scorer.score(metric).value) is not None:
                bounds = self._large_sample.interval(name, value)
            self._closed_forms[name] = bounds
        return self._closed_forms.get(name)

    @cached_property
    def _large_sample(self) -> LargeSample:
        return LargeSample(cast(ClassPredictions, self.scorer.predictions), self.confidence)

    def spare_memory(self) -> None:
        self.scorer.predictions.spare_memory()
        vars(self).pop("_large_sample", None)

    def resample(self, statistics: Sequence[Statistic[Any]]) -> None:
        """Asking for all at once spares the draws and sorts that they share."""
        new = [statistic for statistic in statistics if statistic.name not in self._replicates]
        self._replicates |= self.resampler.replicates(self.place, new)
        for other in self.crossed:
            other.resample(new)

    def replicates(self, statistic: Statistic[Any]) -> Replicates:
        if statistic.name not in self._replicates:
            self.resample([statistic])
        return self._replicates[statistic.name]

    def jackknife(self, metric: Metric[Any]) -> Jackknife:
        assert metric.by_row is not None
        with np.errstate(all="ignore"):
            return Jackknife.of(self.scorer.predictions, metric.by_row(self.scorer.predictions))

    @np.errstate(all="ignore")
    def resampled_ends(self, statistic: Statistic[Any], value: ArrayLike) -> tuple[Floats, Floats]:
        size, value = self.resampler.size, np.asarray(value)
        if isinstance(statistic, Metric) and statistic.by_row is None:
            size = self.resampler.scarce_size or size
        stretch = np.ones(())
        if self.crossed and size >= FEWEST_UNITS:
            own, by_time, by_cell = (np.var(each.replicates(statistic).seen, axis=0) for each in (self, *self.crossed))
            stretch = np.sqrt(1 + np.nan_to_num(ratio(np.maximum(by_time - by_cell, 0), own)))
            # Satterthwaite's degrees of freedom, from the groups' part of the variance and the periods'.
            part, of_periods = float(np.mean(stretch**-2)), max(self.crossed[0].resampler.size - 1, 1)
            size = 1 + 1 / (part**2 / (size - 1) + (1 - part) ** 2 / of_periods)
        ends = bootstrap_ends(self.replicates(statistic), value, size, self.confidence, statistic.is_maximum)
        return (value + (ends[0] - value) * stretch, value + (ends[1] - value) * stretch) if self.crossed else ends

    def wilson_ends(self, share: ArrayLike, weight: Floats, squared_weight: Floats) -> tuple[Floats, Floats]:
        if isinstance(share, float) and squared_weight > 0:
            return self._share_ends(share, float(weight) ** 2 / float(squared_weight))
        return self._share_ends(share, ratio(weight**2, squared_weight))

    def _share_ends(self, share: ArrayLike, size: ArrayLike) -> tuple[Floats, Floats]:
        return (clopper_pearson if self.rigour.has_exact_tails else wilson)(share, size, self.confidence)

    def ends(self, statistic: Statistic[Any], value: ArrayLike) -> tuple[Floats, Floats, str]:
        """A share's resampled interval is never narrower than Wilson's, which is as sure as its rows can be."""
        if statistic.denominator is None:
            return *self.resampled_ends(statistic, value), self.name_of("bootstrap")
        weight = statistic.denominator(self.scorer.summary(statistic.summariser))
        lower, upper = self.wilson_ends(value, weight, self.squared(statistic.summariser, statistic.denominator))
        if not self.needs_replicates(statistic):
            return lower, upper, WILSON
        resampled = self.resampled_ends(statistic, value)
        return np.minimum(lower, resampled[0]), np.maximum(upper, resampled[1]), self.name_of("bootstrap")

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
        if closed := self._closed_form(metric):
            bounds = closed
        elif metric.area_average is not None and self.uses_formulas:
            bounds = area_interval(cast(ClassPredictions, predictions), metric.area_average, value, self.confidence)
        elif self.takes_losses(metric) and not (metric.is_proportion and self.uses_formulas):
            bounds = self._interval_of_losses(metric, value)
        else:
            lower, upper, method = self.ends(metric, value)
            bounds = Bounds(float(lower), float(upper), method)
        if metric.by_row and not metric.is_proportion and metric.name not in self.spreads:
            # Groups, or a ratio's denominator, can hide the long tail of the rows' losses.
            with np.errstate(all="ignore"):
                if not (losses := metric.by_row(predictions)).is_bounded:
                    self.spreads[metric.name] = spread_of_rows(predictions, losses.values)
        if metric.step and bounds.upper - bounds.lower <= TIE * abs(value):
            half = metric.step(predictions) / 2
            bounds = replace(bounds, lower=value - half, upper=value + half)
        return allow_for_absent_classes(bounds, metric, self.scorer).settled(value, metric.limits(predictions))

    def _interval_of_losses(self, metric: Metric[Any], value: float) -> Bounds:
        # Accuracy goes by several names, which share their losses.
        if metric.is_proportion and metric.by_row in self._shares:
            return self._shares[metric.by_row]
        own = self.jackknife(metric)
        spread = own.spread()
        if self.crossed:
            spread = spread.crossed_with(*(each.jackknife(metric).spread() for each in self.crossed))
        if not metric.is_proportion:
            if own.losses.counted is None and own.rows.groups is None and not own.losses.is_bounded:
                self.spreads[metric.name] = spread
            bounds = mean_interval(own, spread, self.confidence, self.name_of("jackknife"))
            # A point must stay one, though the jackknife rounds the value in its own way.
            return replace(bounds, lower=value, upper=value) if bounds.lower == bounds.upper else bounds
        if np.isnan(spread.error) and len(own.moves) < 2:
            return Bounds(np.nan, np.nan, WILSON)
        lower, upper = self._share_ends(value, effective_size_of_share(own, spread, self.confidence))
        error = spread.error if spread.error > 0 else None
        return self._shares.setdefault(metric.by_row, Bounds(float(lower), float(upper), self.name_of(WILSON), error))


def estimators_of(
    candidates: Sequence[Predictions],
    *,
    confidence: float,
    resamples: int,
    seed: int,
    always_resample: bool = False,
    has_exact_tails: bool = False,
) -> list[Estimator]:
    """The candidates are predictions for the same rows."""
    rigour = Rigour(confidence, always_resample, has_exact_tails)

    def estimators(own: Sequence[Predictions]) -> list[Estimator]:
        scorers = [Scorer(candidate) for candidate in own]
        resampler = Resampler([scorer.predictions for scorer in scorers], resamples, seed)
        return [Estimator(scorer, resampler, place, rigour) for place, scorer in enumerate(scorers)]

    groups, periods = candidates[0].groups, candidates[0].periods
    if periods is None or not len(periods):
        return estimators(candidates)
    # A slice may hold one group or one time, and is then about that one alone.
    if groups is not None and not np.ptp(periods):
        return estimators([replace(each, periods=None) for each in candidates])
    by_time = estimators([replace(each, groups=periods) for each in candidates])
    if groups is None or not np.ptp(groups):
        return by_time
    cells = np.unique(groups.astype(np.int64) * (periods.max() + 1) + periods, return_inverse=True)[1]
    by_group = estimators([replace(each, periods=None) for each in candidates])
    by_cell = estimators([replace(each, groups=cells, periods=None) for each in candidates])
    for own, *others in zip(by_group, by_time, by_cell, strict=True):
        own.crossed = others
    return by_group
