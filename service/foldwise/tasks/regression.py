"""Regression: predicted numbers, or their quantiles, against the actual ones."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from foldwise.core.arrays import Floats, Ints
from foldwise.core.inference.estimator import Estimator
from foldwise.core.labels import spell
from foldwise.core.metrics.baseline import Baselines, constant_number
from foldwise.core.metrics.catalogue import REGRESSION
from foldwise.core.metrics.metric import Metric, Statistic
from foldwise.core.metrics.quantiles import best_constant_quantiles
from foldwise.core.metrics.regression import points_of
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import NumberPredictions
from foldwise.core.quantiles import QuantilePredictions, has_point
from foldwise.core.sorting import order_of
from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.reports import Curves, Report, ReportOptions, ResidualCurve
from foldwise.scoring.columns import Cells
from foldwise.scoring.task import Given, Output, TaskKind
from foldwise.tables.frame import Frame
from foldwise.tasks.forecasts import (
    draw_coverage,
    read_levels,
    require_same_levels,
    warn_of_crossing,
    warn_of_undercoverage,
)
from foldwise.tasks.trained import TrainedTruth


@dataclass(frozen=True, eq=False)
class NumberTruth(TrainedTruth[NumberPredictions]):
    actual: Floats
    # The first candidate that has quantiles, whose levels the others must share.
    first_forecast: Cells | None = None

    def bind(self, output: Output) -> NumberPredictions:
        cells, shared = output.cells, {"actual": self.actual, **self.weighing(None)}
        predicted = cells.quantities("predicted") if "predicted" in cells else None
        if not (fields := read_levels(cells)):
            if predicted is None:
                raise InvalidInputError(
                    "invalid_request", "This is required, unless there are `quantiles`.", "predicted"
                )
            return NumberPredictions(predicted=predicted, **shared)
        require_same_levels(list(fields), list(read_levels(self.first_forecast or cells)))
        columns = [cells.quantities(field) for field in fields.values()]
        middle = columns[(len(columns) - 1) // 2] / 2 + columns[len(columns) // 2] / 2
        return QuantilePredictions(
            levels=tuple(fields),
            quantiles=np.array(columns).T,
            predicted=middle if predicted is None else predicted,
            has_point=predicted is not None,
            **shared,
        )

    def doubts(self, output: Output, predictions: NumberPredictions) -> list[Notice]:
        return list(warn_of_crossing(predictions)) if isinstance(predictions, QuantilePredictions) else []

    def beside(self, rows: Ints, output: Floats) -> NumberPredictions:
        return NumberPredictions(actual=self.actual[rows], predicted=output, **self.weighing(rows))

    def perfect(self, rows: Ints) -> NumberPredictions:
        actual = self.actual[rows]
        # A count of 0 is foreseen by a rate just above it, at which a deviance is still defined.
        predicted = np.where(actual == 0, np.finfo(np.float64).tiny, actual)
        return NumberPredictions(actual=actual, predicted=predicted, **self.weighing(rows))

    def alone(self, rows: Ints) -> NumberPredictions:
        return NumberPredictions(actual=(actual := self.actual[rows]), predicted=actual, **self.weighing(rows))


class Regression(TaskKind[NumberPredictions]):
    name, metrics = "regression", REGRESSION
    headline = ("pinball", "coverage@0.8", "coverage@0.9", "coverage@0.95", "rmse", "r2", "mae", "mape")
    fields = frozenset({"target", "predicted", "quantiles", "model_id"})
    robust_metrics = ("mae", "median_absolute_error")

    def read_truth(self, given: Given, options: object) -> NumberTruth:
        first = next((output.cells for output in given.outputs if output.cells.keys_of("quantiles")), None)
        return NumberTruth(given.weights, given.copies, given.truth.quantities("target"), first)

    def require_judgeable(self, metric: Metric[Any], predictions: NumberPredictions) -> None:
        """Where only the rows' values leave a metric undefined, the gate is inconclusive."""
        if "quantiles" in metric.inputs:
            super().require_judgeable(metric, predictions)
        else:
            points_of(predictions)

    def baselines(
        self, metrics: Sequence[Metric[Any]], chosen_on: NumberPredictions, scored_on: NumberPredictions
    ) -> Baselines:
        baselines = constant_number([own for own in metrics if own.best_constant], chosen_on, scored_on)
        losses = [own for own in metrics if "quantiles" in own.inputs and own.direction]
        if losses and isinstance(scored_on, QuantilePredictions):
            scores = Scorer(best_constant_quantiles(chosen_on, scored_on)).score_all(losses)
            baselines |= {name: score.value for name, score in scores.items()}
        return baselines

    def details(
        self,
        scorer: Scorer[NumberPredictions],
        unsure: Estimator | None,
        resampled: Sequence[Statistic[Any]],
        options: ReportOptions,
    ) -> Mapping[str, Any]:
        p, most = scorer.predictions, options.curve_points
        curves = draw_residuals(p, most) if has_point(p) else Curves()
        if isinstance(p, QuantilePredictions) and len(p) and most:
            curves = curves.model_copy(update=draw_coverage(p, scorer, unsure, resampled, most))
        return {"curves": curves}

    def warnings(
        self, report: Report, heeded: Mapping[str, Metric[Any]], predictions: NumberPredictions
    ) -> Iterable[Notice]:
        return (
            warn_of_undercoverage(predictions, heeded.values()) if isinstance(predictions, QuantilePredictions) else ()
        )

    def tabulate(self, predictions: NumberPredictions) -> Frame:
        columns = {"actual": predictions.actual} | (
            {"predicted": predictions.predicted} if has_point(predictions) else {}
        )
        if isinstance(predictions, QuantilePredictions):
            names = (f"quantile_{spell(level)}" for level in predictions.levels)
            columns |= dict(zip(names, predictions.quantiles.T, strict=True))
        return {name: pl.Series(column) for name, column in columns.items()}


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
    ascending = np.sort(predicted)
    wanted = ascending[places]
    rows = np.flatnonzero(pl.Series(predicted).is_in(wanted).to_numpy())
    for key in (residuals, predicted):
        rows = rows[order_of(key[rows])]
    return rows[predicted[rows].searchsorted(wanted) + places - ascending.searchsorted(wanted)]
