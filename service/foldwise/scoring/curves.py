"""A report's curves."""

import numpy as np

from foldwise.core.metrics.curves import Sweep, best_thresholds, thin
from foldwise.core.metrics.probability import summarise_calibration
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, NumberPredictions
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
    with np.errstate(over="ignore"):
        residuals = p.actual - p.predicted
    if not len(p) or not np.isfinite(residuals).all():
        return Curves()
    order = np.lexsort((residuals, p.predicted))
    if len(p) > most:
        spread = np.linspace(0, len(p) - 1, most - 2).round().astype(np.intp)
        order = order[np.unique([*spread, residuals[order].argmin(), residuals[order].argmax()])]
    return Curves(residuals=ResidualCurve(predicted=p.predicted[order].tolist(), residuals=residuals[order].tolist()))


def draw_class_curves(p: ClassPredictions, scorer: Scorer, most: int) -> tuple[Curves, BestThresholds | None]:
    """Without their bands."""
    curves = Curves(calibration=_calibration(scorer, most) if p.probabilities is not None and len(p) else None)
    positive = p.classes.positive
    is_ranked = p.is_ranked and not p.no_ranking
    if not is_ranked or positive is None or not p.support[positive] or np.count_nonzero(p.support) < 2:
        return curves, None
    sweep = Sweep.of(p)
    r = sweep.ranking
    steps = thin(r.fpr, r.tpr, most - 1)
    curves.roc = RocCurve(
        fpr=[0, *r.fpr[steps].tolist()],
        tpr=[0, *r.tpr[steps].tolist()],
        thresholds=[None, *sweep.thresholds(steps).tolist()],
        band=None,
    )
    steps = thin(r.tpr, r.precision, most)
    curves.precision_recall = PrecisionRecallCurve(
        recall=r.tpr[steps].tolist(), precision=r.precision[steps].tolist(), thresholds=sweep.thresholds(steps).tolist()
    )
    fraction = (r.tp + r.fp) / (r.tp[-1] + r.fp[-1])
    steps = thin(fraction, r.tpr, most - 1)
    curves.gain = GainCurve(fraction=[0, *fraction[steps].tolist()], recall=[0, *r.tpr[steps].tolist()])
    return curves, BestThresholds.model_validate(best_thresholds(sweep, p)) if p.n_classes == 2 else None


def _calibration(scorer: Scorer, most: int) -> CalibrationCurve:
    bins = scorer.summary(summarise_calibration)
    shown = bins.shown(most)
    return CalibrationCurve(
        predicted=(bins.foreseen[shown] / bins.weight[shown]).tolist(),
        observed=bins.observed_share[shown].tolist(),
        weight=bins.weight[shown].tolist(),
        band=None,
    )
