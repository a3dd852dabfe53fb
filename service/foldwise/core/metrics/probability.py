"""Metrics of the probabilities themselves."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise.core.arrays import Floats, Ints, ratio
from foldwise.core.metrics.losses import summarise_loss
from foldwise.core.metrics.metric import NON_NEGATIVE, UNIT, Metric, Recipe, Tally, UndefinedError
from foldwise.core.predictions import ClassPredictions

SMALLEST_PROBABILITY = 2.0**-52
CALIBRATION_BINS = 10


def probabilities_of(predictions: ClassPredictions) -> Floats:
    if predictions.probabilities is not None:
        return predictions.probabilities
    if predictions.scores is not None:
        raise UndefinedError("The scores are not all within [0, 1], so they are not probabilities.")
    raise UndefinedError("It needs `probabilities`, or `scores` within [0, 1], and only classes were given.")


def probability_of_truth(predictions: ClassPredictions) -> Floats:
    return probabilities_of(predictions)[np.arange(len(predictions)), predictions.actual]


def _log_losses(predictions: ClassPredictions) -> Floats:
    return 0.0 - np.log(np.maximum(probability_of_truth(predictions), SMALLEST_PROBABILITY))


def _brier_losses(predictions: ClassPredictions) -> Floats:
    errors = probabilities_of(predictions).copy()
    errors[np.arange(len(predictions)), predictions.actual] -= 1
    if predictions.n_classes == 2:
        return np.square(errors[:, predictions.classes.positive])
    return np.asarray(np.einsum("ij,ij->i", errors, errors))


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
        used = np.flatnonzero(self.weight)
        return used[np.unique(np.linspace(0, len(used) - 1, min(most, len(used))).round().astype(np.intp))]


def calibration_bins(predictions: ClassPredictions) -> tuple[Ints, Floats, Floats]:
    """Each row's bin, its forecast, and whether that came true.

    Two classes: the forecast is the positive class's probability. More: the likeliest class's.
    """
    probabilities = probabilities_of(predictions)
    if predictions.n_classes == 2:
        forecasts = probabilities[:, predictions.classes.positive]
        hits = (predictions.actual == predictions.classes.positive).astype(np.float64)
        ranks = predictions.positive_ranks
        places = len(ranks.scores) - 1 - ranks.places
    else:
        forecasts = probabilities.max(axis=1)
        # Classes that tie for likeliest share the hit, so that their order cannot matter.
        hits = (probability_of_truth(predictions) == forecasts) / (probabilities == forecasts[:, None]).sum(1)
        places = np.unique(forecasts, return_inverse=True)[1]
    # Equal forecasts stay together, in the bin that holds the middle of their weight.
    weights = np.bincount(places, predictions.mass)
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    bins = np.minimum((middles * CALIBRATION_BINS + 1e-9).astype(np.intp), CALIBRATION_BINS - 1)
    return bins[places], forecasts, hits


def summarise_calibration(predictions: ClassPredictions) -> Recipe[Calibration]:
    bins, forecasts, hits = calibration_bins(predictions)
    return Recipe([Tally(values, bins, CALIBRATION_BINS) for values in (None, forecasts, hits)], Calibration)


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
        compute=lambda loss: loss.mean,
    ),
    _metric(
        name="brier",
        bounds=(0.0, 2.0),
        bounds_of_two=UNIT,
        formula="two classes: the mean of (p - y)², at most 1; more: the mean of its sum over classes",
        summariser=summarise_loss(_brier_losses),
        compute=lambda loss: loss.mean,
    ),
    _metric(
        name="calibration_error",
        bounds=UNIT,
        formula="the mean over 10 bins of equal weight of |mean probability - observed share|, "
        "for the positive class of two, or else for each row's likeliest class",
        summariser=summarise_calibration,
        has_interval=False,
        compute=lambda c: ratio(np.abs(c.foreseen - c.observed).sum(axis=-1), c.weight.sum(axis=-1)),
    ),
)
