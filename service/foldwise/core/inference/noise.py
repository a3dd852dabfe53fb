"""How much of a target no model of these features could predict, as a mean squared error or a Brier score."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.features.neighbours import Points
from foldwise.core.resampling.sample import Sample

MOST_ASKED, MOST_SEARCHED = 4000, 30_000
NEIGHBOURS = 10
# The share of the rows that must have a twin, for twins alone to be used.
ENOUGH_TWINS = 0.5


@dataclass(frozen=True)
class Noise:
    value: float
    std_error: float
    method: str


def targets_as_numbers(sample: Sample) -> Floats:
    """Rows × outputs, whose squared distance from a model's output is the squared error or the Brier score."""
    if not sample.table.n_classes:
        return sample.numbers[:, None]
    return as_scored((sample.class_codes[:, None] == np.arange(sample.table.n_classes)).astype(np.float64))


def as_scored(output: Floats) -> Floats:
    """Of two classes the Brier score counts one."""
    return output[:, None] if output.ndim == 1 else output[:, 1:] if output.shape[1] == 2 else output


def estimate_noise(sample: Sample, emphasis: Floats) -> Noise:
    """Half the squared difference between the targets of rows with equal features. Where few have a twin, that
    difference is followed over each row's nearest neighbours, down to a distance of zero (the Gamma test)."""
    order, targets = sample.seed.stream("noise").permutation(len(sample)), targets_as_numbers(sample)
    asked, k = order[:MOST_ASKED], min(NEIGHBOURS, len(sample) - 1)
    found, distances = Points.of(sample, emphasis).nearest(asked, order[:MOST_SEARCHED], k)
    halves = np.column_stack([np.square(targets[near] - targets[asked]).sum(axis=1) / 2 for near in found.T])
    weights, are_twins = sample.mass[asked], distances == 0
    if (has_twin := are_twins[:, 0]).mean() >= ENOUGH_TWINS:
        by_row = (halves * are_twins).sum(axis=1)[has_twin] / are_twins.sum(axis=1)[has_twin]
        return _mean(by_row, weights[has_twin], "repeated_rows")
    reach = np.average(distances, axis=0, weights=weights)
    spread = np.square(reach - reach.mean()).sum()
    slopes = halves @ (reach - reach.mean()) / spread if spread > 1e-12 * reach.mean() ** 2 else np.zeros(len(asked))
    # Targets do not grow more alike with distance: a slope below zero is chance.
    by_row = halves.mean(axis=1) - reach.mean() * slopes * (weights @ slopes > 0)
    return _mean(by_row, weights, "nearest_rows")


def _mean(by_row: Floats, weights: Floats, method: str) -> Noise:
    shares = weights / weights.sum()
    mean = float(shares @ by_row)
    # Each target is in its own row's value and in its neighbours', which about doubles the variance.
    return Noise(max(mean, 0), float(np.sqrt(2) * np.hypot.reduce(np.abs(shares * (by_row - mean)))), method)
