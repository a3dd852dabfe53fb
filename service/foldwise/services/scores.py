"""Scoring that answers at once and stores nothing."""

from collections.abc import Mapping, Sized

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.labels import Categories, spell
from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.predictions import ClassPredictions, NumberPredictions
from foldwise.errors import InvalidInputError
from foldwise.schemas.reports import Classes, MetricInfo, MetricPage, MetricRange, Report
from foldwise.schemas.scores import ClassificationScoreRequest, ConfusionScoreRequest, RegressionScoreRequest
from foldwise.scoring.given import GivenClasses, bind_predictions
from foldwise.scoring.report import build_report
from foldwise.scoring.rules import bind_costs, check_weights, classes_of
from foldwise.wording import count


def list_metrics() -> MetricPage:
    items = [
        MetricInfo(
            name=metric.name,
            task=metric.task,
            direction=metric.direction,
            range=MetricRange(lower=metric.bounds[0], upper=metric.bounds[1]),
            inputs=list(metric.inputs),
            formula=metric.formula,
        )
        for metric in CATALOGUE.values()
    ]
    return MetricPage(items=items, next_cursor=None)


def score_classification(request: ClassificationScoreRequest) -> Report:
    probabilities = request.probabilities or {}
    columns: dict[str, Sized | None] = {
        "predicted": request.predicted,
        "scores": request.scores,
        "weights": request.weights,
    }
    _check_lengths(request.actual, columns | {f"probabilities.{label}": p for label, p in probabilities.items()})
    given = GivenClasses(
        predicted=None if request.predicted is None else Categories.of(request.predicted),
        scores=None if request.scores is None else np.array(request.scores),
        probabilities={label: np.array(column) for label, column in probabilities.items()},
    )
    actual, weights = Categories.of(request.actual), _weights(request.weights, len(request.actual))
    classes = classes_of(request, actual, weights, given.labels)
    costs = bind_costs(request.costs, classes, None)
    return build_report(bind_predictions(given, actual, weights, classes, costs, request), request)


def score_confusion(request: ConfusionScoreRequest) -> Report:
    k = len(request.labels)
    if len(request.counts) != k or any(len(row) != k for row in request.counts):
        message = f"With {count(k, 'label')}, `counts` must be {k} rows of {k}: a row for each actual class."
        raise InvalidInputError("length_mismatch", message, "counts")
    counts = np.array(request.counts)
    if counts.max() < 1e-50:
        raise InvalidInputError("empty_table", "Every count is zero, so there is nothing to score.", "counts")
    options = Classes(labels=request.labels, positive=request.positive, ordinal=request.ordinal)
    classes = classes_of(options, Categories(tuple(map(spell, request.labels)), np.arange(k)), counts.sum(axis=1))
    actual, predicted = np.nonzero(counts)
    predictions = ClassPredictions(
        classes=classes,
        actual=actual,
        predicted=predicted,
        weights=np.ones(len(actual)),
        copies=counts[actual, predicted],
        costs=bind_costs(request.costs, classes, None),
    )
    return build_report(predictions, request)


def score_regression(request: RegressionScoreRequest) -> Report:
    _check_lengths(request.actual, {"predicted": request.predicted, "weights": request.weights})
    predictions = NumberPredictions(
        actual=np.array(request.actual),
        predicted=np.array(request.predicted),
        weights=_weights(request.weights, len(request.actual)),
    )
    return build_report(predictions, request)


def _check_lengths(actual: Sized, columns: Mapping[str, Sized | None]) -> None:
    for field, column in columns.items():
        if column is not None and len(column) != len(actual):
            message = (
                f"`{field}` has {count(len(column), 'entry', 'entries')} and `actual` has {len(actual):,}. "
                "Give one for each row."
            )
            raise InvalidInputError("length_mismatch", message, field)


def _weights(given: list[float] | None, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if given is None else np.array(given)
    check_weights(weights, "weights")
    return weights
