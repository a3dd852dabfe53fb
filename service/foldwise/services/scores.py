"""Scoring that answers at once and stores nothing."""

from collections.abc import Mapping, Sized
from itertools import combinations

import numpy as np

from foldwise.core import metrics, order_kernels, sort_kernels
from foldwise.core.arrays import Floats
from foldwise.core.kernels import load_kernels
from foldwise.core.labels import Categories, spell
from foldwise.core.metrics.catalogue import ALIASES, CATALOGUE
from foldwise.core.metrics.scorer import Score
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions
from foldwise.errors import InvalidInputError
from foldwise.processes.allowance import spend
from foldwise.schemas.reports import Classes, MetricInfo, MetricPage, MetricRange, Report, ReportOptions
from foldwise.schemas.scores import (
    ClassificationScoreRequest,
    ConfusionScoreRequest,
    FoldScoreRequest,
    FoldScoreResult,
    RegressionScoreRequest,
)
from foldwise.scoring.folds import FoldDesign, OnRows, warn_of_undefined_folds
from foldwise.scoring.given import GivenClasses, bind_predictions
from foldwise.scoring.notices import as_warnings, warn_of_no_interval
from foldwise.scoring.pairs import Contest, adjust_together
from foldwise.scoring.report import build_report
from foldwise.scoring.rules import bind_costs, check_weights, classes_of
from foldwise.services.call_limits import UNLIMITED, CallLimits
from foldwise.wording import count, quote


def warm_up() -> None:
    """So that no scoring call waits for a compiler, or behind a worker's."""
    load_kernels(metrics.__name__, order_kernels.__name__, sort_kernels.__name__)


def list_metrics() -> MetricPage:
    items = [
        MetricInfo(
            name=metric.name,
            task=metric.task,
            direction=metric.direction,
            range=MetricRange(lower=metric.bounds[0], upper=metric.bounds[1]),
            inputs=list(metric.inputs),
            formula=metric.formula,
            aliases=[alias for alias, name in ALIASES.items() if name == metric.name],
        )
        for metric in CATALOGUE.values()
        if metric.alias_of is None
    ]
    return MetricPage(items=items, next_cursor=None)


def score_classification(request: ClassificationScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    probabilities = request.probabilities or {}
    columns: dict[str, Sized | None] = {
        "predicted": request.predicted,
        "scores": request.scores,
        "weights": request.weights,
    }
    columns |= {f"probabilities.{label}": column for label, column in probabilities.items()}
    limits.check_columns([request.actual, *columns.values()])
    _check_lengths(request.actual, columns)
    given = GivenClasses(
        predicted=None if request.predicted is None else Categories.of(request.predicted),
        scores=None if request.scores is None else np.array(request.scores),
        probabilities={label: np.array(column) for label, column in probabilities.items()},
    )
    actual, weights = Categories.of(request.actual), _weights(request.weights, len(request.actual))
    classes = classes_of(request, actual, weights, given.labels)
    costs = bind_costs(request.costs, classes, None)
    return _report(bind_predictions(given, actual, weights, classes, costs, request), request, limits)


def score_confusion(request: ConfusionScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    limits.check_columns(request.counts)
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
    return _report(predictions, request, limits)


def score_regression(request: RegressionScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    limits.check_columns([request.actual, request.predicted, request.weights])
    _check_lengths(request.actual, {"predicted": request.predicted, "weights": request.weights})
    predictions = NumberPredictions(
        actual=np.array(request.actual),
        predicted=np.array(request.predicted),
        weights=_weights(request.weights, len(request.actual)),
    )
    return _report(predictions, request, limits)


def score_folds(request: FoldScoreRequest) -> FoldScoreResult:
    (first, reference), *_ = request.scores.items()
    for name, values in request.scores.items():
        if len(values) != len(reference):
            message = (
                f"{quote(name)} has {len(values):,} scores and {quote(first)} has {len(reference):,}. "
                "Give each candidate one a fold, with null where it has none."
            )
            raise InvalidInputError("length_mismatch", message, f"scores.{name}")
    if request.intervals.method == "bootstrap":
        message = "Folds share training rows, so their scores cannot be resampled. Leave the method out."
        raise InvalidInputError("invalid_option", message, "intervals.method")
    # Each candidate is compared with every other.
    spend(len(request.scores) ** 2 * (3e-4 + 3e-6 * len(reference)))
    scores = {
        name: [Score(value, "The score is null." if value is None else None) for value in values]
        for name, values in request.scores.items()
    }
    design = FoldDesign(request.n_test / request.n_train, request.intervals)
    estimates = {name: design.estimate(folds, OnRows()) for name, folds in scores.items()}
    pairs = [
        design.compare(Contest(a, b, "score", request.direction, request.margin), scores[a], scores[b], OnRows())
        for a, b in combinations(scores, 2)
    ]
    adjust_together(pairs)
    named = estimates | {f"{pair.a} - {pair.b}": pair.difference for pair in pairs}
    flat = [name for name, e in named.items() if e.value is not None and not e.interval]
    notices = [
        *warn_of_undefined_folds([dict(zip(scores, fold, strict=True)) for fold in zip(*scores.values(), strict=True)]),
        *warn_of_no_interval([] if request.intervals.method == "none" else flat),
    ]
    return FoldScoreResult(estimates=estimates, pairs=pairs, warnings=as_warnings(notices))


def _report(predictions: Predictions, options: ReportOptions, limits: CallLimits) -> Report:
    limits.check_resampling(predictions, options.intervals)
    return build_report(predictions, options)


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
