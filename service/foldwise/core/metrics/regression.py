"""Metrics of numeric predictions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, by_lane, ratio, weighted_mean
from foldwise.core.metrics.losses import Loss, sum_ratio
from foldwise.core.metrics.metric import NON_NEGATIVE, UNBOUNDED, Metric, Recipe, Summariser, Tally, UndefinedError
from foldwise.core.metrics.row_kernels import find_middles
from foldwise.core.metrics.row_losses import Outcomes, RowLosses
from foldwise.core.predictions import NumberPredictions
from foldwise.core.quantiles import has_point
from foldwise.core.sorting import median_of_sorted, rank
from foldwise.core.sums import power_sums
from foldwise.wording import count


def points_of(p: NumberPredictions) -> Floats:
    if not has_point(p):
        raise UndefinedError("It needs `predicted`, and only `quantiles` were given. The median's column may serve.")
    return p.predicted


def _errors(p: NumberPredictions) -> Floats:
    return p.actual - points_of(p)


def _squared_errors(p: NumberPredictions) -> Floats:
    errors = _errors(p)
    return np.square(errors, out=errors)


def _absolute_errors(p: NumberPredictions) -> Floats:
    errors = _errors(p)
    return np.abs(errors, out=errors)


def _relative_errors(p: NumberPredictions) -> Floats:
    if zeros := int(np.count_nonzero(p.actual == 0)):
        raise UndefinedError(
            f"The actual value is 0 in {count(zeros, 'row')}, where a relative error has no meaning. Use `wape`."
        )
    errors = _errors(p)
    errors /= p.actual
    return np.abs(errors, out=errors)


def _summarise_mean(by_row: Callable[[NumberPredictions], Floats], total: str) -> Summariser[Loss]:
    """`total` names the rows' plain sum among the `Errors`."""

    def as_weighted(p: NumberPredictions) -> Loss | None:
        own = getattr(p.errors, total) if p.is_even and has_point(p) else np.nan
        # Where the sum has no value, the rows tell why.
        return Loss(own * p.mass[0], len(p) * p.mass[0]) if np.isfinite(own) else None

    return Summariser(lambda p: sum_ratio(by_row(p)), as_weighted)


def _require_variance(p: NumberPredictions) -> None:
    # By its extremes, because rounding can give equal numbers a variance.
    if p.errors.lowest_actual == p.errors.highest_actual:
        raise UndefinedError(f"Every actual value is {p.actual[0]:g}, so there is no variance to explain.")


def _explained(errors: Floats, squares: Floats, sums: Floats, weight: Floats) -> Floats:
    spread = squares - sums**2 / weight
    return 1 - ratio(errors, np.where(np.isfinite(spread), spread, np.nan))[..., 0]


def _r2(p: NumberPredictions) -> Recipe[Floats]:
    _require_variance(p)
    deviations = p.actual - _mean(p)
    return Recipe([Tally(_squared_errors(p)), Tally(np.square(deviations)), Tally(deviations), Tally()], _explained)


def _even_r2(p: NumberPredictions) -> Floats | None:
    if not p.is_even or not has_point(p):
        return None
    _require_variance(p)
    sums, squares, *_ = power_sums(p.actual, p.actual.sum() / len(p))
    return _explained(*np.array([[p.errors.squares], [squares], [sums], [len(p)]]))


def _wape(p: NumberPredictions) -> Recipe[Loss]:
    if not p.actual.any():
        raise UndefinedError("Every actual value is 0, so there is nothing for the errors to be a share of.")
    return sum_ratio(_absolute_errors(p), np.abs(p.actual))


def _even_wape(p: NumberPredictions) -> Loss | None:
    return Loss(*np.array([p.errors.sizes, p.errors.scale])) if p.is_even and has_point(p) and p.errors.scale else None


def _median_error(p: NumberPredictions) -> Recipe[Floats]:
    distinct, places = rank(_absolute_errors(p))
    # A made-up row's error may have overflowed to NaN, which ranks last.
    ascending = np.append(distinct, np.nan)[: places.max() + 1]

    def build(weights: Floats) -> Floats:
        lanes = by_lane(weights)
        lower, upper = np.zeros((2, lanes.shape[1]), dtype=np.int64)
        find_middles(lanes, ROUNDING, lower, upper)
        return np.reshape(ascending[lower] / 2 + ascending[upper] / 2, weights.shape[:-1])

    return Recipe([Tally(bins=places, size=len(ascending))], build)


def _even_median_error(p: NumberPredictions) -> Floats | None:
    if not p.is_even:
        return None
    errors, middle = _absolute_errors(p), len(p) // 2
    errors.partition(middle)
    return errors[: len(p) - middle].max() / 2 + errors[middle] / 2  # type: ignore[no-any-return]


def _step_at_median(p: NumberPredictions) -> float:
    sizes = _absolute_errors(p)
    gaps = np.abs(sizes - np.quantile(sizes, 0.5, weights=p.mass, method="inverted_cdf"))
    gaps = gaps[gaps > _rounding(p)]
    return float(gaps.min()) if len(gaps) else 0.0


def _max_error(p: NumberPredictions) -> Recipe[Floats]:
    """Of rows that all have weight, which is all that a metric without an interval is asked about."""
    points_of(p)
    return Recipe([], lambda: np.asarray(p.errors.largest))


def _rounding(p: NumberPredictions) -> float:
    """Errors that differ by no more are of one size."""
    return float(8 * np.spacing(max(-p.errors.lowest_actual, p.errors.highest_actual)))


def _mean(p: NumberPredictions) -> float:
    if p.is_even:
        # Taken about one of the values, which keeps the digits of large, close numbers.
        return float(p.actual[0] + power_sums(p.actual, p.actual[0])[0] / len(p))
    return weighted_mean(p.actual, p.mass)


def _median(p: NumberPredictions) -> float:
    ascending, weights = p.sorted_actual
    if p.is_even:
        return float(ascending[(len(p) - 1) // 2] / 2 + ascending[len(p) // 2] / 2)
    return median_of_sorted(ascending, weights)


def _relative_median(p: NumberPredictions) -> float:
    ascending, weights = p.sorted_actual
    # With a zero among the values, no constant has a MAPE.
    if not (least := (sizes := np.abs(ascending)).min()):
        return 0.0
    shares = np.divide(least, sizes, out=sizes)
    return median_of_sorted(ascending, shares if p.is_even else weights * shares)


def _middle_of_range(p: NumberPredictions) -> float:
    return float(p.actual.min() / 2 + p.actual.max() / 2)


def _middle_of_shortest_half(p: NumberPredictions) -> float:
    """The median error is least at the middle of the shortest span that holds over half the weight."""
    ascending, weights = p.sorted_actual
    if p.is_even:
        lows, highs = ascending[: len(p) - len(p) // 2], ascending[len(p) // 2 :]
    else:
        running = np.cumsum(weights)
        ends = np.searchsorted(running, running - weights + running[-1] / 2 * (1 + ROUNDING), side="right")
        starts = np.flatnonzero(ends < len(p))
        lows, highs = ascending[starts], ascending[ends[starts]]
    shortest = np.argmin(highs - lows)
    return float(lows[shortest] / 2 + highs[shortest] / 2)


def _by_row(losses_of: Callable[[NumberPredictions], RowLosses]) -> Callable[[NumberPredictions], RowLosses]:
    """Where all errors are of one size, as in a perfect sample, the next may be 0 or the target's spread."""

    def by_row(p: NumberPredictions) -> RowLosses:
        losses = losses_of(p)
        if p.errors.largest - p.errors.least > _rounding(p):
            return losses
        error = np.sqrt(weighted_mean(_squared_deviations(p), p.mass)) + _absolute_errors(p)[0]
        worse = [losses_of(replace(p, predicted=p.actual + move)) for move in (error, -error)]
        typical = [each.values.mean() / (1 if each.counted is None else each.counted.mean()) for each in worse]
        return replace(losses, outcomes=Outcomes(np.array([0, *typical]), np.full(len(p), -1), is_guess=True))

    return by_row


def _squared_deviations(p: NumberPredictions) -> Floats:
    deviations = p.actual - _mean(p)
    return np.square(deviations, out=deviations)


_summarise_squares = _summarise_mean(_squared_errors, "squares")
_metric = partial(
    Metric,
    task="regression",
    direction="minimize",
    bounds=NON_NEGATIVE,
    inputs=("predicted",),
    best_constant=_mean,
    is_offered=has_point,
)
_mean_loss = partial(_metric, compute=lambda loss: loss.mean)
_statistic = partial(_metric, compute=lambda value: value)

METRICS = (
    _statistic(
        name="r2",
        has_sign_of_mean=True,
        direction="maximize",
        bounds=(None, 1.0),
        formula="1 - Σ(actual - predicted)² / Σ(actual - mean actual)²",
        summariser=Summariser(_r2, _even_r2),
        by_row=_by_row(lambda p: RowLosses(_squared_errors(p), _squared_deviations(p), lambda share: 1 - share)),
    ),
    _mean_loss(
        name="mae",
        formula="the mean of |actual - predicted|",
        summariser=_summarise_mean(_absolute_errors, "sizes"),
        by_row=_by_row(lambda p: RowLosses(_absolute_errors(p))),
        best_constant=_median,
    ),
    _mean_loss(
        name="mse",
        formula="the mean of (actual - predicted)²",
        summariser=_summarise_squares,
        by_row=_by_row(lambda p: RowLosses(_squared_errors(p))),
    ),
    _metric(
        name="rmse",
        has_sign_of_mean=True,
        formula="√mse",
        summariser=_summarise_squares,
        compute=lambda loss: np.sqrt(loss.mean),
        by_row=_by_row(lambda p: RowLosses(_squared_errors(p), finish=np.sqrt)),
    ),
    _mean_loss(
        name="mean_signed_difference",
        direction=None,
        bounds=UNBOUNDED,
        formula="the mean of actual - predicted",
        summariser=_summarise_mean(_errors, "signed"),
        by_row=_by_row(lambda p: RowLosses(_errors(p), least=None)),
    ),
    _mean_loss(
        name="mape",
        formula="the mean of |actual - predicted| / |actual|, as a fraction",
        summariser=_summarise_mean(_relative_errors, "relative"),
        by_row=_by_row(lambda p: RowLosses(_relative_errors(p))),
        best_constant=_relative_median,
    ),
    _mean_loss(
        name="wape",
        has_sign_of_mean=True,
        formula="Σ|actual - predicted| / Σ|actual|",
        summariser=Summariser(_wape, _even_wape),
        by_row=_by_row(lambda p: RowLosses(_absolute_errors(p), np.abs(p.actual))),
        best_constant=_median,
    ),
    _statistic(
        name="median_absolute_error",
        formula="the median of |actual - predicted|",
        summariser=Summariser(_median_error, _even_median_error),
        step=_step_at_median,
        best_constant=_middle_of_shortest_half,
    ),
    _statistic(
        name="max_error",
        formula="the largest |actual - predicted|",
        summariser=Summariser(_max_error),
        has_interval=False,
        best_constant=_middle_of_range,
    ),
)
