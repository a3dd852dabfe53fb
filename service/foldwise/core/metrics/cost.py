"""Metrics of what the decisions cost."""

from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.decisions import Costs
from foldwise.core.metrics.confusion import NO_DECISIONS
from foldwise.core.metrics.losses import Loss, summarise_loss
from foldwise.core.metrics.metric import UNBOUNDED, Metric, UndefinedError
from foldwise.core.metrics.probability import probabilities_of
from foldwise.core.metrics.row_losses import Outcomes, RowLosses
from foldwise.core.predictions import ClassPredictions


def _costs_and_decisions(predictions: ClassPredictions) -> tuple[Costs, Ints]:
    if predictions.costs is None:
        raise UndefinedError("It needs `costs`.")
    if predictions.predicted is None:
        raise UndefinedError(NO_DECISIONS)
    return predictions.costs, predictions.predicted


def _incurred(predictions: ClassPredictions) -> Floats:
    costs, predicted = _costs_and_decisions(predictions)
    return costs.incurred(predictions.actual, predicted)


def _foreseen(predictions: ClassPredictions) -> Floats:
    costs, predicted = _costs_and_decisions(predictions)
    return costs.expected(probabilities_of(predictions))[np.arange(len(predictions)), predicted]


def _costs_by_row(p: ClassPredictions) -> RowLosses:
    """Any cell may come up, at the mean amount of its class's rows."""
    costs, predicted = _costs_and_decisions(p)
    typical, least = costs.matrix.copy(), costs.matrix.copy()
    for (truth, decision), amounts in costs.amounts.items():
        is_own = (p.actual == truth) | (not p.support[truth])
        typical[truth, decision] += np.average(amounts[is_own], weights=p.mass[is_own])
        least[truth, decision] += min(amounts.min(), 0)
    outcomes = Outcomes(typical.ravel(), p.actual * p.n_classes + predicted)
    # Where some cell is a gain, the long tail may be on either side.
    return RowLosses(_incurred(p), outcomes=outcomes, least=0 if least.min() >= 0 else None)


def _total_costs_by_row(p: ClassPredictions) -> RowLosses:
    weight = p.mass.sum()
    return replace(_costs_by_row(p), finish=lambda mean: mean * weight)


_summarise_incurred = summarise_loss(_incurred)
_metric = partial(
    Metric[Loss],
    task="classification",
    direction="minimize",
    bounds=UNBOUNDED,
    inputs=("predicted", "costs"),
    is_offered=lambda predictions: predictions.costs is not None,
)

METRICS = (
    _metric(
        name="total_cost",
        formula="the sum over rows of weight × the cost of the row's cell",
        summariser=_summarise_incurred,
        compute=lambda loss: loss.total,
        by_row=_total_costs_by_row,
        is_total=True,
    ),
    _metric(
        name="mean_cost",
        formula="total_cost / the sum of the weights",
        summariser=_summarise_incurred,
        compute=lambda loss: loss.mean,
        by_row=_costs_by_row,
    ),
    _metric(
        name="expected_cost",
        inputs=("probabilities", "costs"),
        formula="the mean loss that the probabilities foresee for the decisions made",
        summariser=summarise_loss(_foreseen),
        by_row=lambda p: RowLosses(_foreseen(p), least=None),
        compute=lambda loss: loss.mean,
        is_offered=lambda predictions: predictions.costs is not None and predictions.is_ranked,
    ),
)
