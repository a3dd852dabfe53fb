"""Metrics of the probabilities themselves."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, Ints, as_floats, as_ints, ratio
from foldwise.core.metrics.curve_kernels import bin_forecasts
from foldwise.core.metrics.losses import summarise_loss
from foldwise.core.metrics.metric import NON_NEGATIVE, UNIT, Metric, Recipe, Summariser, Tally, UndefinedError
from foldwise.core.metrics.row_kernels import deal_into_bins, find_forecasts, square_errors
from foldwise.core.metrics.row_losses import Outcomes, RowLosses
from foldwise.core.predictions import ClassPredictions
from foldwise.core.sorting import order_of

SMALLEST_PROBABILITY = 2.0**-52
CALIBRATION_BINS = 10


def probabilities_of(predictions: ClassPredictions) -> Floats:
    if predictions.probabilities is not None:
        return predictions.probabilities
    if predictions.scores is not None:
        raise UndefinedError(
            "The scores are not probabilities: they are not all within [0, 1], or they are a linear classifier's."
        )
    raise UndefinedError("It needs `probabilities`, or `scores` within [0, 1], and only classes were given.")


def _log_losses(predictions: ClassPredictions) -> Floats:
    probabilities_of(predictions)
    losses = np.maximum(predictions.probability_of_truth, SMALLEST_PROBABILITY)
    return np.subtract(0.0, np.log(losses, out=losses), out=losses)


def _brier_losses(p: ClassPredictions) -> Floats:
    if p.n_classes == 2 and p.classes.positive is not None:
        errors = probabilities_of(p)[:, p.classes.positive] - (p.actual == p.classes.positive)
        return np.square(errors, out=errors)  # type: ignore[no-any-return]
    square_errors(np.ascontiguousarray(probabilities_of(p)), as_ints(p.actual), losses := np.empty(len(p)))
    return losses


def _beside_a_guess(losses: Floats, of_guess: float) -> RowLosses:
    """A sample may lack rows that go worse than an even guess would, or rows that go better."""
    return RowLosses(losses, outcomes=Outcomes(np.full(2, of_guess), (losses >= of_guess).astype(np.int8)))


def _log_loss_of_constant(_: ClassPredictions, given: list[float], shares: list[float]) -> float:
    return 0.0 - sum(share * math.log(max(p, SMALLEST_PROBABILITY)) for p, share in zip(given, shares, strict=True))


def _brier_of_constant(p: ClassPredictions, given: list[float], shares: list[float]) -> float:
    by_class = [share * (1 - own) ** 2 + (1 - share) * own**2 for own, share in zip(given, shares, strict=True)]
    return by_class[p.classes.positive or 0] if p.n_classes == 2 else sum(by_class)


def _calibration_of_constant(p: ClassPredictions, given: list[float], shares: list[float]) -> float:
    most = max(given)
    judged = [p.classes.positive or 0] if p.n_classes == 2 else [i for i, own in enumerate(given) if own == most]
    return abs(given[judged[0]] - sum(shares[index] for index in judged) / len(judged))


@dataclass(frozen=True, eq=False)
class Calibration:
    """By bin, in ascending order: its weight, and the weight that was foreseen and observed to be hits."""

    weight: Floats
    foreseen: Floats
    observed: Floats

    @property
    def observed_share(self) -> Floats:
        return np.minimum(ratio(self.observed, self.weight), 1)

    def shown(self, most: int) -> Ints:
        """At most so many of the bins that have rows."""
        (used,) = self.weight.nonzero()
        if len(used) <= most:
            return used
        return used[np.unique(np.linspace(0, len(used) - 1, most).round().astype(np.intp))]


def calibration_bins(predictions: ClassPredictions) -> tuple[Ints, Floats, Floats]:
    """Each row's bin, its forecast, and whether that came true.

    Two classes: the forecast is the positive class's probability. More: the likeliest class's.
    """
    probabilities = probabilities_of(predictions)
    if predictions.n_classes == 2:
        forecasts = probabilities[:, predictions.classes.positive]
        hits = predictions.actual == predictions.classes.positive
    else:
        forecasts, hits = np.empty(len(predictions)), np.empty(len(predictions))
        find_forecasts(np.ascontiguousarray(probabilities), as_ints(predictions.actual), forecasts, hits)
    return _bins_of(forecasts, predictions.mass), forecasts, hits.astype(np.float64, copy=False)


def _bins_of(forecasts: Floats, mass: Floats) -> Ints:
    order, bins = order_of(forecasts), np.empty(len(forecasts), dtype=np.int64)
    deal_into_bins(as_floats(forecasts), order, mass, CALIBRATION_BINS, bins)
    return bins


def _calibration_recipe(predictions: ClassPredictions) -> Recipe[Calibration]:
    bins, forecasts, hits = calibration_bins(predictions)
    return Recipe([Tally(values, bins, CALIBRATION_BINS) for values in (None, forecasts, hits)], Calibration)


def _calibration_by_steps(predictions: ClassPredictions) -> Calibration | None:
    """Under uneven weights, a light step's own would be lost in the sums down to it."""
    if predictions.n_classes != 2 or predictions.probabilities is None or not predictions.is_even:
        return None
    steps, sums = predictions.steps, np.zeros((3, CALIBRATION_BINS))
    bin_forecasts(steps.scores, steps.tp, steps.fp, sums)
    return Calibration(*sums)


summarise_calibration = Summariser(_calibration_recipe, _calibration_by_steps)

_metric = partial(
    Metric,
    task="classification",
    direction="minimize",
    inputs=("probabilities",),
    is_offered=lambda predictions: predictions.is_ranked,
)

METRICS = (
    _metric(
        name="log_loss",
        bounds=NON_NEGATIVE,
        formula="the mean of -ln(the actual class's probability), which is clipped at 2⁻⁵²",
        summariser=summarise_loss(_log_losses),
        by_row=lambda p: _beside_a_guess(_log_losses(p), math.log(p.n_classes)),
        of_constant=_log_loss_of_constant,
        compute=lambda loss: loss.mean,
    ),
    _metric(
        name="brier",
        bounds=(0.0, 2.0),
        narrower_bounds=lambda p: UNIT if p.n_classes == 2 else None,
        formula="two classes: the mean of (p - y)², at most 1; more: the mean of its sum over classes",
        summariser=summarise_loss(_brier_losses),
        by_row=lambda p: _beside_a_guess(_brier_losses(p), 0.25 if p.n_classes == 2 else 1 - 1 / p.n_classes),
        of_constant=_brier_of_constant,
        compute=lambda loss: loss.mean,
    ),
    _metric(
        name="calibration_error",
        bounds=UNIT,
        formula="the mean over 10 bins of equal weight of |mean probability - observed share|, "
        "for the positive class of two, or else for each row's likeliest class",
        summariser=summarise_calibration,
        of_constant=_calibration_of_constant,
        has_interval=False,
        compute=lambda c: np.abs(c.foreseen - c.observed).sum(axis=-1) / c.weight.sum(axis=-1),
    ),
)
