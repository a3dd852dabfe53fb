"""A report's curves, with their bands."""

from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, bin_sums, ratio
from foldwise.core.inference.bootstrap import method_name
from foldwise.core.inference.estimator import Estimator
from foldwise.core.inference.proportions import WILSON
from foldwise.core.inference.sizes import squared_mass
from foldwise.core.metrics.curves import Sweep, best_thresholds, thin, tpr_at
from foldwise.core.metrics.metric import Statistic
from foldwise.core.metrics.probability import summarise_calibration
from foldwise.core.metrics.ranking import summarise_ranking
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, NumberPredictions
from foldwise.schemas.reports import (
    Band,
    BestThresholds,
    CalibrationCurve,
    Curves,
    GainCurve,
    PrecisionRecallCurve,
    ResidualCurve,
    RocCurve,
)

_OBSERVED = Statistic(
    name="calibration curve", summariser=summarise_calibration, compute=lambda c: ratio(c.observed, c.weight)
)


def draw_residuals(p: NumberPredictions, most: int) -> Curves:
    with np.errstate(over="ignore"):
        residuals = p.actual - p.predicted
    if not len(p) or not np.isfinite(residuals).all():
        return Curves()
    order = np.lexsort((residuals, p.predicted))
    if len(p) > most:
        spread = np.linspace(0, len(p) - 1, most - 2).round().astype(np.intp)
        order = order[np.unique([*spread, residuals[order].argmin(), residuals[order].argmax()])]
    return Curves(residuals=ResidualCurve(predicted=p.predicted[order].tolist(), residuals=residuals[order].tolist()))


class ClassCurves:
    """In two steps, so that the bands' replicates can be drawn together with the metrics'."""

    def __init__(self, predictions: ClassPredictions, scorer: Scorer, most: int) -> None:
        self._predictions, self._scorer, self._most = predictions, scorer, most
        positive, support = predictions.classes.positive, predictions.support
        has_both_sides = positive is not None and support[positive] > 0 and np.count_nonzero(support) > 1
        self._sweep = Sweep.of(predictions) if predictions.is_ranked and has_both_sides else None
        self._is_calibrated = predictions.probabilities is not None and len(predictions) > 0
        self.statistics: list[Statistic[Any]] = [_OBSERVED] * self._is_calibrated
        if self._sweep:
            ranking = self._sweep.ranking
            self._roc_steps = thin(ranking.fpr, ranking.tpr, most - 1)
            self._fpr, self._tpr = (np.append(0, rates[self._roc_steps]) for rates in (ranking.fpr, ranking.tpr))
            self._heights = Statistic(
                name="roc curve", summariser=summarise_ranking, compute=partial(tpr_at, self._fpr)
            )
            self.statistics.append(self._heights)

    def draw(self, estimator: Estimator | None) -> Curves:
        curves = Curves(calibration=self._calibration(estimator) if self._is_calibrated else None)
        if self._sweep is None:
            return curves
        sweep, ranking = self._sweep, self._sweep.ranking
        curves.roc = RocCurve(
            fpr=self._fpr.tolist(),
            tpr=self._tpr.tolist(),
            thresholds=[None, *sweep.thresholds(self._roc_steps).tolist()],
            band=estimator and self._roc_band(sweep, estimator),
        )
        steps = thin(ranking.tpr, ranking.precision, self._most)
        curves.precision_recall = PrecisionRecallCurve(
            recall=ranking.tpr[steps].tolist(),
            precision=ranking.precision[steps].tolist(),
            thresholds=sweep.thresholds(steps).tolist(),
        )
        fraction = (ranking.tp + ranking.fp) / (ranking.tp[-1] + ranking.fp[-1])
        steps = thin(fraction, ranking.tpr, self._most - 1)
        curves.gain = GainCurve(fraction=[0, *fraction[steps].tolist()], recall=[0, *ranking.tpr[steps].tolist()])
        return curves

    def best_thresholds(self) -> BestThresholds | None:
        if self._sweep is None or self._predictions.n_classes != 2:
            return None
        return BestThresholds.model_validate(best_thresholds(self._sweep, self._predictions))

    def _roc_band(self, sweep: Sweep, estimator: Estimator) -> Band:
        """The height is unsure for two reasons, which add in squares: the share of positives above a
        threshold, and which threshold gives this false positive rate."""
        p, height = self._predictions, partial(tpr_at, ranking=sweep.ranking)
        sides = (p.actual == p.classes.positive).astype(np.intp)
        weight, squared = bin_sums(sides, p.mass, 2), bin_sums(sides, squared_mass(p), 2)
        top = height(self._fpr)
        left, right = estimator.wilson_ends(self._fpr, weight[0], squared[0])
        below, above = estimator.wilson_ends(top, weight[1], squared[1])
        # The sample's curve starts at its highest negative, and says nothing of the rates below that.
        leftmost = np.where(self._fpr > 0, height(left), 0)
        lower, upper = top - np.hypot(top - below, top - leftmost), top + np.hypot(above - top, height(right) - top)
        return _band(estimator, self._heights, top, np.minimum(lower, self._tpr), upper)

    def _calibration(self, estimator: Estimator | None) -> CalibrationCurve:
        bins = self._scorer.summary(summarise_calibration)
        observed = np.minimum(ratio(bins.observed, bins.weight), 1)
        kept = np.flatnonzero(bins.weight)
        kept = kept[thin(np.arange(len(kept), dtype=np.float64), np.zeros(len(kept)), self._most)]
        band = None
        if estimator:
            squared = summarise_calibration(self._predictions).tallies[0].under(squared_mass(self._predictions))
            band = _band(estimator, _OBSERVED, observed, *estimator.wilson_ends(observed, bins.weight, squared))
            band = Band(lower=[band.lower[i] for i in kept], upper=[band.upper[i] for i in kept], method=band.method)
        return CalibrationCurve(
            predicted=(bins.foreseen[kept] / bins.weight[kept]).tolist(),
            observed=observed[kept].tolist(),
            weight=bins.weight[kept].tolist(),
            band=band,
        )


def _band(estimator: Estimator, statistic: Statistic[Any], values: Floats, lower: Floats, upper: Floats) -> Band:
    """A resampled band is never narrower than Wilson's, which does not close where a share is 0 or 1."""
    method = WILSON
    if not estimator.uses_formulas:
        resampled = estimator.resampled_ends(statistic, values)
        lower, upper, method = (
            np.fmin(lower, resampled[0]),
            np.fmax(upper, resampled[1]),
            method_name(estimator.resampler),
        )
    return Band(lower=np.clip(lower, 0, 1).tolist(), upper=np.clip(upper, 0, 1).tolist(), method=method)
