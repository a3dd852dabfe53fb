"""Metrics of numeric predictions."""

from functools import partial

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, by_lane, ratio, weighted_mean, weighted_median
from foldwise.core.metrics.kernels import find_middles
from foldwise.core.metrics.losses import Loss, sum_ratio, summarise_loss
from foldwise.core.metrics.metric import NON_NEGATIVE, UNBOUNDED, Metric, Recipe, Tally, UndefinedError
from foldwise.core.predictions import NumberPredictions
from foldwise.wording import count


def _errors(p: NumberPredictions) -> Floats:
    return p.actual - p.predicted


def _squared_errors(p: NumberPredictions) -> Floats:
    return np.square(_errors(p))


def _absolute_errors(p: NumberPredictions) -> Floats:
    return np.abs(_errors(p))


def _relative_errors(p: NumberPredictions) -> Floats:
    if zeros := int(np.count_nonzero(p.actual == 0)):
        raise UndefinedError(
            f"The actual value is 0 in {count(zeros, 'row')}, where a relative error has no meaning. Use `wape`."
        )
    return np.abs(_errors(p) / p.actual)


def _r2(p: NumberPredictions) -> Recipe[Floats]:
    # By its extremes, because rounding can give equal numbers a variance.
    if p.actual.min() == p.actual.max():
        raise UndefinedError(f"Every actual value is {p.actual[0]:g}, so there is no variance to explain.")
    deviations = p.actual - weighted_mean(p.actual, p.mass)

    def build(errors: Floats, squares: Floats, sums: Floats, weight: Floats) -> Floats:
        spread = squares - sums**2 / weight
        return 1 - ratio(errors, np.where(np.isfinite(spread), spread, np.nan))[..., 0]

    return Recipe([Tally(_squared_errors(p)), Tally(np.square(deviations)), Tally(deviations), Tally()], build)


def _wape(p: NumberPredictions) -> Recipe[Loss]:
    if not p.actual.any():
        raise UndefinedError("Every actual value is 0, so there is nothing for the errors to be a share of.")
    return sum_ratio(_absolute_errors(p), np.abs(p.actual))


def _median_error(p: NumberPredictions) -> Recipe[Floats]:
    ascending, places = np.unique(_absolute_errors(p), return_inverse=True)

    def build(weights: Floats) -> Floats:
        lanes = by_lane(weights)
        lower, upper = np.zeros((2, lanes.shape[1]), dtype=np.int64)
        find_middles(lanes, ROUNDING, lower, upper)
        return np.reshape(ascending[lower] / 2 + ascending[upper] / 2, weights.shape[:-1])

    return Recipe([Tally(bins=places, size=len(ascending))], build)


def _max_error(p: NumberPredictions) -> Recipe[Floats]:
    """Of rows that all have weight, which is all that a metric without an interval is asked about."""
    largest = np.asarray(_absolute_errors(p).max())
    return Recipe([], lambda: largest)


def _relative_median(values: Floats, weights: Floats) -> float:
    sizes = np.abs(values)
    # With a zero among the values, no constant has a MAPE.
    return weighted_median(values, weights * (sizes.min() / sizes)) if sizes.all() else 0


def _middle_of_range(values: Floats, _: Floats) -> float:
    return float(values.min() / 2 + values.max() / 2)


def _middle_of_shortest_half(values: Floats, weights: Floats) -> float:
    """The median error is least at the middle of the shortest span that holds over half the weight."""
    order = np.argsort(values)
    ascending, running = values[order], np.cumsum(weights[order])
    ends = np.searchsorted(running, running - weights[order] + running[-1] / 2 * (1 + ROUNDING), side="right")
    starts = np.flatnonzero(ends < len(values))
    lows, highs = ascending[starts], ascending[ends[starts]]
    shortest = np.argmin(highs - lows)
    return float(lows[shortest] / 2 + highs[shortest] / 2)


_summarise_squares = summarise_loss(_squared_errors)
_metric = partial(
    Metric,
    task="regression",
    direction="minimize",
    bounds=NON_NEGATIVE,
    inputs=("predicted",),
    best_constant=weighted_mean,
)
_mean_loss = partial(_metric, compute=lambda loss: loss.mean)
_statistic = partial(_metric, compute=lambda value: value)

METRICS = (
    _statistic(
        name="r2",
        direction="maximize",
        bounds=(None, 1.0),
        formula="1 - Σ(actual - predicted)² / Σ(actual - mean actual)²",
        summariser=_r2,
    ),
    _mean_loss(
        name="mae",
        formula="the mean of |actual - predicted|",
        summariser=summarise_loss(_absolute_errors),
        best_constant=weighted_median,
    ),
    _mean_loss(name="mse", formula="the mean of (actual - predicted)²", summariser=_summarise_squares),
    _metric(name="rmse", formula="√mse", summariser=_summarise_squares, compute=lambda loss: np.sqrt(loss.mean)),
    _mean_loss(
        name="mean_signed_difference",
        direction=None,
        bounds=UNBOUNDED,
        formula="the mean of actual - predicted",
        summariser=summarise_loss(_errors),
    ),
    _mean_loss(
        name="mape",
        formula="the mean of |actual - predicted| / |actual|, as a fraction",
        summariser=summarise_loss(_relative_errors),
        best_constant=_relative_median,
    ),
    _mean_loss(
        name="wape", formula="Σ|actual - predicted| / Σ|actual|", summariser=_wape, best_constant=weighted_median
    ),
    _statistic(
        name="median_absolute_error",
        formula="the median of |actual - predicted|",
        summariser=_median_error,
        best_constant=_middle_of_shortest_half,
    ),
    _statistic(
        name="max_error",
        formula="the largest |actual - predicted|",
        summariser=_max_error,
        has_interval=False,
        best_constant=_middle_of_range,
    ),
)
