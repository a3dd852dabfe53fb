"""Scoring that answers at once and stores nothing."""

from collections.abc import Mapping, Sized
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from foldwise.core import inference, metrics, order_kernels, sum_kernels
from foldwise.core.arrays import Floats
from foldwise.core.kernels import load_kernels
from foldwise.core.labels import Categories, spell
from foldwise.core.metrics.catalogue import member
from foldwise.core.metrics.metric import Family
from foldwise.core.metrics.scorer import Score
from foldwise.errors import InvalidInputError
from foldwise.processes.allowance import spend
from foldwise.schemas.reports import Classes, MetricInfo, MetricPage, MetricQuery, MetricRange, Report, ReportOptions
from foldwise.schemas.scores import (
    ClassificationScoreRequest,
    ConfusionScoreRequest,
    FoldScoreRequest,
    FoldScoreResult,
    ItemScoreRequest,
    RegressionScoreRequest,
)
from foldwise.scoring.columns import Cells, TableCells, check_weights, read_groups
from foldwise.scoring.folds import FoldDesign, OnRows, warn_of_undefined_folds
from foldwise.scoring.layout import Part, Table
from foldwise.scoring.notices import as_warnings, warn_of_no_interval
from foldwise.scoring.pairs import Contest, adjust_together
from foldwise.scoring.report import build_report
from foldwise.scoring.task import Given, Output, TaskKind
from foldwise.services.call_limits import UNLIMITED, CallLimits
from foldwise.tasks.registry import TASKS, TRAINED, find_task
from foldwise.wording import count, quote


def warm_up() -> None:
    """So that no scoring call waits for a compiler, or behind a worker's."""
    load_kernels(*(each.__name__ for each in (metrics, inference, order_kernels, sum_kernels)))


def list_metrics(query: MetricQuery) -> MetricPage:
    """SDKs of the first release know two tasks, so the others are listed only on request."""
    names = TASKS if query.task == "all" else TRAINED if query.task is None else [query.task]
    items = []
    for catalogue in (find_task(name).metrics for name in names):
        for entry in catalogue.entries:
            metric = member(entry, entry.example) if isinstance(entry, Family) else entry
            info = MetricInfo(
                name=metric.name,
                task=metric.task,
                direction=metric.direction,
                range=MetricRange(lower=metric.bounds[0], upper=metric.bounds[1]),
                inputs=list(metric.inputs),
                formula=metric.formula,
                aliases=[alias for alias, name in catalogue.aliases.items() if name == metric.name],
                ideal=metric.ideal if isinstance(metric.ideal, float) else None,
                parameter=entry.parameter if isinstance(entry, Family) else None,
            )
            items.append(info)
    return MetricPage(items=items, next_cursor=None)


def score_classification(request: ClassificationScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    columns: dict[str, Sized | None] = {"predicted": request.predicted, "scores": request.scores}
    columns |= {f"probabilities.{label}": column for label, column in (request.probabilities or {}).items()}
    given = _given(request.actual, Output(Cells(columns), request.threshold), request.weights, limits)
    return score_given(TASKS["classification"], given, request, request, limits)


def score_confusion(request: ConfusionScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    limits.check_columns(request.counts)
    k = len(request.labels)
    if len(request.counts) != k or any(len(row) != k for row in request.counts):
        message = f"With {count(k, 'label')}, `counts` must be {k} rows of {k}: a row for each actual class."
        raise InvalidInputError("length_mismatch", message, "counts")
    counts = np.array(request.counts)
    if counts.max() < 1e-50:
        raise InvalidInputError("empty_table", "Every count is zero, so there is nothing to score.", "counts")
    options = Classes(labels=request.labels, positive=request.positive, ordinal=request.ordinal, costs=request.costs)
    actual, predicted = np.nonzero(counts)
    truth, output = (Categories(tuple(map(spell, request.labels)), codes) for codes in (actual, predicted))
    outputs = [Output(Cells({"predicted": output}))]
    given = Given(Cells({"target": truth}), outputs, np.ones(len(actual)), counts[actual, predicted])
    return score_given(TASKS["classification"], given, options, request, limits)


def score_regression(request: RegressionScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    columns: dict[str, Sized | None] = {"predicted": request.predicted}
    columns |= {f"quantiles.{level}": column for level, column in (request.quantiles or {}).items()}
    given = _given(request.actual, Output(Cells(columns)), request.weights, limits)
    return score_given(TASKS["regression"], given, request, request, limits)


def score_items(request: ItemScoreRequest, limits: CallLimits = UNLIMITED) -> Report:
    columns = {field: getattr(request, field) for field in ("values", "human", "items", "groups", "weights")}
    limits.check_columns(columns.values())
    _check_lengths(request.values, columns, "values")
    frame = {
        field: pl.Series(own, dtype=pl.Float64) for field in ("values", "human", "weights") if (own := columns[field])
    }
    for field in ("items", "groups"):
        if columns[field]:
            labels = Categories.of(columns[field])
            frame[field] = pl.Series(labels.levels, dtype=pl.String).gather(labels.codes)
    shared: dict[str, str] = {field: field for field in ("groups", "weights") if field in frame}
    task = TASKS["item_scores"].under(request)
    layout = task.lay_out(Table(frame, "items" if request.items else None, shared, {"": Part([])}), request)
    rows, units = layout.parts[""]
    cells = TableCells.of({field: field for field in ("values", "human") if field in frame}, frame, rows)
    weights = _weights(request.weights, len(request.values))[layout.rows]
    groups = read_groups(frame["groups"].gather(layout.rows), "groups", "groups") if request.groups else None
    given = Given(Cells({}), [Output(cells, units=units)], weights, layout=layout, groups=groups)
    return score_given(task, given, request, request, limits)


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


def score_given(
    task: TaskKind[Any], given: Given, binding: object, options: ReportOptions, limits: CallLimits = UNLIMITED
) -> Report:
    """For one output. `binding` has the task's own options."""
    truth, (output,) = task.read_truth(given, binding), given.outputs
    predictions = replace(truth.bind(output), groups=given.groups)
    limits.check_resampling(task, predictions, options.intervals)
    report = build_report(task, predictions, options)
    report.warnings[:0] = as_warnings([*truth.doubts_of_defaults(predictions), *truth.doubts(output, predictions)])
    return report


def _given(actual: Sized, output: Output, weights: list[float] | None, limits: CallLimits) -> Given:
    columns = {**output.cells.columns, "weights": weights}
    limits.check_columns([actual, *columns.values()])
    _check_lengths(actual, columns)
    return Given(Cells({"target": actual}), [output], _weights(weights, len(actual)))


def _check_lengths(actual: Sized, columns: Mapping[str, Sized | None], first: str = "actual") -> None:
    for field, column in columns.items():
        if column is not None and len(column) != len(actual):
            message = (
                f"`{field}` has {count(len(column), 'entry', 'entries')} and `{first}` has {len(actual):,}. "
                "Give one for each row."
            )
            raise InvalidInputError("length_mismatch", message, field)


def _weights(given: list[float] | None, n_rows: int) -> Floats:
    weights = np.ones(n_rows) if given is None else np.array(given)
    check_weights(weights, "weights")
    return weights
