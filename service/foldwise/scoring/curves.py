"""A report's curves."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.metrics.curves import Sweep
from foldwise.core.metrics.probability import summarise_calibration
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, NumberPredictions
from foldwise.core.sorting import order_of
from foldwise.schemas.reports import (
    BestThresholds,
    CalibrationCurve,
    Curves,
    GainCurve,
    PrecisionRecallCurve,
    ResidualCurve,
    RocCurve,
)


def draw_residuals(p: NumberPredictions, most: int) -> Curves:
    if not most:
        return Curves()
    with np.errstate(over="ignore"):
        residuals = p.actual - p.predicted
    if not len(p) or not np.isfinite(residuals).all():
        return Curves()
    if len(p) > most:
        spread = np.linspace(0, len(p) - 1, most - 2).round().astype(np.intp)
        extremes = (np.flatnonzero(residuals == end) for end in (residuals.min(), residuals.max()))
        rows = np.unique(
            [*_rows_at(spread, p.predicted, residuals), *(own[p.predicted[own].argmin()] for own in extremes)]
        )
    else:
        rows = np.arange(len(p))
    rows = rows[np.lexsort((residuals[rows], p.predicted[rows]))]
    return Curves(residuals=ResidualCurve(predicted=p.predicted[rows].tolist(), residuals=residuals[rows].tolist()))


def _rows_at(places: Ints, predicted: Floats, residuals: Floats) -> Ints:
    """The rows with these places by prediction, and then by residual. Only the ties that hold a place are sorted."""
    order = order_of(predicted)
    ascending = predicted[order]
    starts, ends = (np.searchsorted(ascending, ascending[places], side) for side in ("left", "right"))
    for start, end in {*zip(starts.tolist(), ends.tolist(), strict=True)}:
        if end - start > 1:
            order[start:end] = order[start:end][order_of(residuals[order[start:end]])]
    return order[places]


def draw_class_curves(p: ClassPredictions, scorer: Scorer, most: int) -> tuple[Curves, BestThresholds | None]:
    """Without their bands."""
    curves = Curves(calibration=_calibration(scorer, most) if p.probabilities is not None and len(p) and most else None)
    positive = p.classes.positive
    is_ranked = p.is_ranked and not p.no_ranking
    if not is_ranked or positive is None or not p.support[positive] or np.count_nonzero(p.support) < 2:
        return curves, None
    sweep = Sweep(p)
    best = BestThresholds.model_validate(sweep.best_thresholds()) if p.n_classes == 2 else None
    if not most:
        return curves, best
    roc, by_recall, gain = sweep.thin(most)
    curves.roc = RocCurve(fpr=[0, *roc.fpr], tpr=[0, *roc.tpr], thresholds=[None, *roc.thresholds], band=None)
    curves.precision_recall = PrecisionRecallCurve(
        recall=by_recall.tpr, precision=by_recall.precision, thresholds=by_recall.thresholds
    )
    curves.gain = GainCurve(fraction=[0, *gain.fraction], recall=[0, *gain.tpr])
    return curves, best


def _calibration(scorer: Scorer, most: int) -> CalibrationCurve:
    bins = scorer.summary(summarise_calibration)
    shown = bins.shown(most)
    weight = bins.weight[shown]
    return CalibrationCurve(
        predicted=(bins.foreseen[shown] / weight).tolist(),
        observed=np.minimum(bins.observed[shown] / weight, 1).tolist(),
        weight=weight.tolist(),
        band=None,
    )
