"""A report's curves."""

import numpy as np

from foldwise.core.metrics.curves import Sweep, thin
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.schemas.reports import Curves, RocCurve


def draw_curves(predictions: Predictions, most: int) -> Curves:
    if not isinstance(predictions, ClassPredictions):
        return Curves()
    if not predictions.is_ranked or predictions.classes.positive is None or not len(predictions):
        return Curves()
    return Curves(roc=_roc(Sweep.of(predictions), most))


def _roc(sweep: Sweep, most: int) -> RocCurve | None:
    fpr, tpr = sweep.ranking.fpr, sweep.ranking.tpr
    if np.isnan(fpr[-1]) or np.isnan(tpr[-1]):
        return None
    steps = thin(fpr, tpr, most - 1)
    return RocCurve(
        fpr=[0, *fpr[steps].tolist()],
        tpr=[0, *tpr[steps].tolist()],
        thresholds=[None, *sweep.thresholds(steps).tolist()],
    )
