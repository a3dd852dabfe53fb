"""Metrics of what the decisions cost."""

from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.decisions import Costs
from foldwise.core.metrics.confusion import NO_DECISIONS
from foldwise.core.metrics.losses import Loss, summarise_loss
from foldwise.core.metrics.metric import UNBOUNDED, Metric, UndefinedError
from foldwise.core.metrics.probability import probabilities_of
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
        is_total=True,
    ),
    _metric(
        name="mean_cost",
        formula="total_cost / the sum of the weights",
        summariser=_summarise_incurred,
        compute=lambda loss: loss.mean,
    ),
    _metric(
        name="expected_cost",
        inputs=("probabilities", "costs"),
        formula="the mean loss that the probabilities foresee for the decisions made",
        summariser=summarise_loss(_foreseen),
        compute=lambda loss: loss.mean,
        is_offered=lambda predictions: predictions.costs is not None and predictions.is_ranked,
    ),
)
