"""Differences in a metric between slices that share no row, with intervals that hold together.

Each slice has its own interval, which already allows for its size, its weights and its groups. Those are combined
as Newcombe does for two shares, by Zou and Donner's method of variance estimates recovery (MOVER).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats, Ints
from foldwise.core.inference.bounds import Bounds, normal_reach
from foldwise.core.inference.estimator import Estimator
from foldwise.core.inference.jackknife import Jackknife
from foldwise.core.inference.proportions import WILSON, clopper_pearson
from foldwise.core.inference.spread import spread_of_sum
from foldwise.core.metrics.metric import Metric
from foldwise.core.predictions import Predictions
from foldwise.core.roots import find_root
from foldwise.core.seeds import random_stream

# A metric with no loss by row is scored again without each group, or without each of so many blocks of groups.
MOST_BLOCKS = 200
# Two slices may disagree in so many rows of a kind that the sample lacks.
UNSEEN_ROWS = 3


@lru_cache(maxsize=64)
def confidence_of_each(n_slices: int, confidence: float) -> float:
    """At which the intervals of all pairs hold together, by Tukey's range of so many normal variables."""
    if n_slices <= 2:
        return confidence
    x, step = np.linspace(-10, 10, 2001, retstep=True)
    density = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)

    def excess(width: float) -> float:
        within = (special.ndtr(x + width) - special.ndtr(x)) ** (n_slices - 1)
        return float(n_slices * np.sum(density * within) * step) - confidence

    return float(1 - 2 * special.ndtr(-find_root(excess, 0, 15) / math.sqrt(2)))


@dataclass(frozen=True)
class Side:
    """A slice's value, and how far its interval reaches each way."""

    value: float
    below: float
    above: float

    @classmethod
    def of(cls, estimator: Estimator, metric: Metric[Any], confidence: float) -> "Side | None":
        value = estimator.scorer.score(metric).value
        bounds = None if value is None else _at(estimator, confidence).interval(metric, value)
        if value is None or bounds is None:
            return None
        low, high = metric.limits(estimator.scorer.predictions)
        if WILSON in bounds.method and low is not None and high is not None:
            bounds = _exact_near_its_limit(value, bounds, low, high, confidence)
        return cls(value, value - bounds.lower, bounds.upper - value)

    def less(self, other: "Side", correlation: float) -> Bounds:
        """The variance is split as (1 - r)(a² + b²) + r (a - b)², so that what is shared cancels whatever its skew."""
        shared = ((self.below + self.above) - math.copysign(other.below + other.above, correlation)) / 2
        own, shared = math.sqrt(1 - abs(correlation)), shared * math.sqrt(abs(correlation))
        below = math.hypot(own * self.below, own * other.above, shared)
        above = math.hypot(own * self.above, own * other.below, shared)
        return Bounds(self.value - other.value - below, self.value - other.value + above, "mover")


def _at(estimator: Estimator, confidence: float) -> Estimator:
    """It shares the estimator's replicates, which do not depend on the confidence."""
    if confidence == estimator.confidence:
        return estimator
    other = Estimator(
        estimator.scorer, estimator.resampler, estimator.place, replace(estimator.rigour, confidence=confidence)
    )
    other.crossed, other._replicates = estimator.crossed, estimator._replicates
    return other


def _exact_near_its_limit(value: float, bounds: Bounds, low: float, high: float, confidence: float) -> Bounds:
    """Wilson's interval makes too much of one or two misses in a small slice, so that end is Clopper and Pearson's."""
    share, lower, upper = ((each - low) / (high - low) for each in (value, bounds.lower, bounds.upper))
    far = upper if share <= 0.5 else lower
    if not 0 < far < 1 or far == share:
        return bounds
    size = normal_reach(confidence) ** 2 * far * (1 - far) / (far - share) ** 2
    exact = [low + (high - low) * float(end) for end in clopper_pearson(share, size, confidence)]
    if share <= 0.5:
        return replace(bounds, lower=min(bounds.lower, exact[0]))
    return replace(bounds, upper=max(bounds.upper, exact[1]))


@np.errstate(all="ignore")
def correlations(slices: Sequence[Predictions], metric: Metric[Any], seed: int) -> Floats:
    """Of the slices' values, which move together where they share groups or periods. All rows have weight."""
    if not slices or not (ways := _clusterings(slices)):
        return np.zeros((len(slices), len(slices)))
    covariances = [_covariance(slices, clusters, metric, seed) for clusters in ways]
    covariance = covariances[0] if len(ways) == 1 else covariances[0] + covariances[1] - covariances[2]
    errors = np.sqrt(np.max([np.diag(each) for each in (covariance, *covariances)], axis=0))
    found = np.nan_to_num(covariance / np.outer(errors, errors), posinf=0, neginf=0).clip(-1, 1)
    # A likeness that a few rows show may be chance, and must not narrow the interval.
    trust = np.array([max(1 - UNSEEN_ROWS / _telling_rows(rows, metric), 0) for rows in slices])
    return np.asarray(np.where(found > 0, found * np.minimum.outer(trust, trust), found))


def _clusterings(slices: Sequence[Predictions]) -> list[Ints]:
    """Of all slices' rows, end to end: by groups or by periods or, with both, by each and by their cells."""
    named = ([getattr(rows, name) for rows in slices] for name in ("groups", "periods"))
    ways = [np.concatenate(own) for own in named if own[0] is not None]
    ways += [ways[0].astype(np.int64) * (ways[1].max() + 1) + ways[1]] if len(ways) == 2 else []
    return [np.unique(way, return_inverse=True)[1] for way in ways]


def _covariance(slices: Sequence[Predictions], clusters: Ints, metric: Metric[Any], seed: int) -> Floats:
    """By the jackknife, up to a factor that is the same for all slices."""
    size, ends = int(clusters.max()) + 1, np.cumsum([len(rows) for rows in slices])[:-1]
    is_shared = sum(len(np.unique(own)) for own in np.split(clusters, ends)) > size
    if metric.by_row is None and size > MOST_BLOCKS:
        clusters, size = random_stream(seed, "gap blocks").permutation(size)[clusters] % MOST_BLOCKS, MOST_BLOCKS
    moves = np.zeros((len(slices), size))
    for place, (rows, own) in enumerate(zip(slices, np.split(clusters, ends), strict=True)):
        present = np.unique(own)
        if metric.by_row:
            found = Jackknife.of(replace(rows, groups=own), metric.by_row(rows)).moves
        else:
            recipe = metric.summariser.choose(rows).recipe(rows)
            found = np.array([metric.compute(recipe.under(rows.mass * (own != each))) for each in present])
        moves[place, present] = np.nan_to_num(found - np.mean(found), posinf=0, neginf=0)
    covariance: Floats = moves @ moves.T
    return covariance if is_shared else np.diag(np.diag(covariance))


def _telling_rows(rows: Predictions, metric: Metric[Any]) -> float:
    """How many rows the slice's variance rests on."""
    if metric.by_row:
        found = Jackknife.of(replace(rows, groups=None), metric.by_row(rows)).spread().contributors
    else:
        found = spread_of_sum(rows.losses(), rows.copies).contributors
        found = found if rows.strata is None else min(found, *filter(None, np.bincount(rows.strata, rows.copies)))
    return found if math.isfinite(found) else 1
