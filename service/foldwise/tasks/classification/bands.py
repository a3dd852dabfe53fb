"""Pointwise bands around the ROC, calibration and decision curves."""

from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, bin_sums
from foldwise.core.inference.estimator import Estimator
from foldwise.core.inference.proportions import WILSON
from foldwise.core.inference.resampler import PLENTY
from foldwise.core.inference.sizes import squared_mass
from foldwise.core.metrics.curves import height_of, summarise_steps, tpr_at
from foldwise.core.metrics.metric import Statistic
from foldwise.core.metrics.probability import summarise_calibration
from foldwise.core.predictions import ClassPredictions
from foldwise.schemas.reports import Band, CalibrationCurve, Curves, RocCurve
from foldwise.tasks.classification.decision_curve import decision_band, net_benefits


def _are_resampled(estimator: Estimator) -> bool:
    """With plenty of independent rows in each class, the formulas give what a bootstrap would."""
    resampler = estimator.resampler
    return not estimator.uses_formulas and (resampler.is_grouped or not (resampler.sizes >= PLENTY).all())


def band_statistics(curves: Curves, estimator: Estimator) -> list[Statistic[Any]]:
    """Those that `add_bands` will want replicates of."""
    if not _are_resampled(estimator):
        return []
    heights = [_roc_heights(curves.roc)] if curves.roc else []
    heights += [net_benefits(curves.decision)] if curves.decision else []
    return [*heights, *([_observed_shares(curves.calibration, estimator)] if curves.calibration else [])]


def add_bands(curves: Curves, predictions: ClassPredictions, estimator: Estimator) -> None:
    if curves.roc:
        curves.roc.band = _roc_band(curves.roc, predictions, estimator)
    if curves.calibration:
        curves.calibration.band = _calibration_band(curves.calibration, estimator)
    if curves.decision:
        curves.decision.band = decision_band(curves.decision, estimator, _are_resampled(estimator))


def _roc_heights(curve: RocCurve) -> Statistic[Any]:
    return Statistic(name="roc curve", summariser=summarise_steps, compute=partial(tpr_at, np.array(curve.fpr)))


def _observed_shares(curve: CalibrationCurve, estimator: Estimator) -> Statistic[Any]:
    shown = estimator.scorer.summary(summarise_calibration).shown(len(curve.observed))
    return Statistic(
        name="calibration curve", summariser=summarise_calibration, compute=lambda bins: bins.observed_share[..., shown]
    )


def _roc_band(curve: RocCurve, p: ClassPredictions, estimator: Estimator) -> Band:
    """A height is unsure for two reasons, which add in squares: the share of positives above a threshold,
    and which threshold gives this false positive rate."""
    fpr, height = np.array(curve.fpr), partial(height_of, p.steps)
    weight = np.array([p.steps.fp[-1], p.steps.tp[-1]])
    if p.is_even and p.copies is None:
        squared = weight * p.weights[0] * p.overlap
    else:
        squared = bin_sums((p.actual == p.classes.positive).astype(np.intp), squared_mass(p), 2)
    top = height(fpr)
    left, right = estimator.wilson_ends(fpr, weight[0], squared[0])
    below, above = estimator.wilson_ends(top, weight[1], squared[1])
    lower, upper = top - np.hypot(top - below, top - height(left)), top + np.hypot(above - top, height(right) - top)
    # Where the curve rises straight up, the band holds all of the rise.
    return _band(estimator, _roc_heights(curve), top, np.minimum(lower, curve.tpr), np.maximum(upper, curve.tpr))


def _calibration_band(curve: CalibrationCurve, estimator: Estimator) -> Band:
    shown = estimator.scorer.summary(summarise_calibration).shown(len(curve.observed))
    squared = estimator.squared(summarise_calibration, lambda bins: bins.weight[shown])
    observed = np.array(curve.observed)
    lower, upper = estimator.wilson_ends(observed, np.array(curve.weight), squared)
    return _band(estimator, _observed_shares(curve, estimator), observed, lower, upper)


def _band(estimator: Estimator, statistic: Statistic[Any], values: Floats, lower: Floats, upper: Floats) -> Band:
    """A resampled band is never narrower than Wilson's, which does not close where a share is 0 or 1."""
    method = WILSON
    if _are_resampled(estimator):
        resampled = estimator.resampled_ends(statistic, values)
        lower, upper = np.fmin(lower, resampled[0]), np.fmax(upper, resampled[1])
        method = estimator.name_of("bootstrap")
    return Band(lower=np.fmax(lower, 0).tolist(), upper=np.fmin(upper, 1).tolist(), method=method)
