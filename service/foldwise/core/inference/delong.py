"""DeLong's variance of an area under ROC curves, with weights and for any number of classes."""

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats, bin_sums, ratio
from foldwise.core.inference.bounds import Bounds, normal_reach
from foldwise.core.inference.sizes import effective_sizes
from foldwise.core.inference.spread import Spread
from foldwise.core.metrics.metric import AreaAverage
from foldwise.core.predictions import ClassPredictions
from foldwise.core.roots import find_root

# A variance below this is rounding.
NO_VARIANCE = 1e-26
FEWEST_CONTRIBUTORS = 2


def weight_above(steps: Floats) -> Floats:
    """At each step down the scores, the weight of the earlier steps and half its own."""
    return np.cumsum(steps) - steps / 2


def influences(p: ClassPredictions, average: AreaAverage) -> Floats:
    """How far each row moves the area, scaled so that the sum of squares is the area's variance."""
    present = np.flatnonzero(p.support)
    total = p.support.sum()
    within_class = p.mass / p.support[p.actual]
    influence, areas = np.zeros(len(p)), np.zeros(p.n_classes)
    # With two classes, the other's score is this one's reversed, and gives the same area.
    scored = present.tolist() if p.n_classes > 2 else [p.classes.positive or 0]
    for label in scored:
        places = (p.positive_ranks if label == p.classes.positive else p.ranks(label)).places
        n_steps, is_own = int(places.max()) + 1, p.actual == label
        own = within_class * is_own
        rival = (within_class if average == "pairs" else p.mass) * ~is_own
        rival /= rival.sum()
        beaten = weight_above(bin_sums(places, own, n_steps))[places]
        beats = 1 - weight_above(bin_sums(places, rival, n_steps))[places]
        areas[label] = np.sum(rival * beaten)
        share = p.support[label] / total if average == "support" and p.n_classes > 2 else 1 / len(scored)
        influence += share * (own * (beats - areas[label]) + rival * (beaten - areas[label]))
    if average == "pairs":
        influence -= within_class * bin_sums(p.actual, influence, p.n_classes)[p.actual]
    elif average == "support" and p.n_classes > 2:
        influence += p.mass / total * (areas[p.actual] - np.sum(areas * p.support) / total)
    if p.copies is not None:
        influence /= np.sqrt(p.copies)
    sizes = effective_sizes(p) * p.overlap
    return influence * np.sqrt(ratio(sizes * p.overlap, np.where(sizes > 1 + 1e-9, sizes - 1, 0)))[p.actual]


def _thinness(influence: Floats, p: ClassPredictions) -> float:
    """1 where some class's part of the variance rests on one of its rows or on none, and 0 from a few rows on."""
    squares = np.square(influence / np.abs(influence).max())
    parts = squares, squares**2 / (1 if p.copies is None else p.copies)
    sums, sums_of_squares = (bin_sums(p.actual, part, p.n_classes)[p.support > 0] for part in parts)
    contributors = 0 if (sums < 1e-12).any() else float(np.min(sums**2 / sums_of_squares)) / p.overlap
    return min(max((FEWEST_CONTRIBUTORS - contributors) / (FEWEST_CONTRIBUTORS - 1), 0), 1)


def area_interval(p: ClassPredictions, average: AreaAverage, area: float, confidence: float) -> Bounds:
    influence = influences(p, average)
    variance = float(np.sum(np.square(influence)))
    sizes = np.nan_to_num(effective_sizes(p)[p.support > 0], nan=1)
    if not (variance > NO_VARIANCE and 0 < area < 1):
        return _score_interval(area, sizes, confidence)
    reach = special.stdtrit(max(sizes.min() - 1, 1), (1 + confidence) / 2) * np.sqrt(variance) / (area * (1 - area))
    lower, upper = special.expit(special.logit(area) + np.array([-reach, reach])).tolist()
    bounds = Bounds(lower, upper, "delong", float(np.sqrt(variance)))
    if not (part := _thinness(influence, p)):
        return bounds
    floor = _score_interval(area, sizes, confidence)
    return bounds.widened(
        Bounds(lower + part * (floor.lower - lower), upper + part * (floor.upper - upper), floor.method)
    )


def _score_interval(area: float, sizes: Floats, confidence: float) -> Bounds:
    """For samples that show too little of their variance, such as a perfect one: the areas from which this
    one is within reach, by Hanley and McNeil's variance. The smallest class stands for the positives."""
    m, n = sizes.min(), sizes.sum() - sizes.min()
    reach = normal_reach(confidence)

    def excess(candidate: float) -> float:
        lighter, heavier = sorted([(1 - candidate) / (2 - candidate), candidate / (1 + candidate)])
        spread = 1 + max(m - 1, 0) * lighter + max(n - 1, 0) * heavier
        return float((candidate - area) ** 2 - reach**2 * candidate * (1 - candidate) * spread / (m * n))

    near = 1e-13
    lower = find_root(excess, 0, area - near) if area > 2 * near and excess(area - near) < 0 else area
    upper = find_root(excess, area + near, 1) if area < 1 - 2 * near and excess(area + near) < 0 else area
    return Bounds(lower, upper, "hanley_mcneil")


def difference_spread(a: ClassPredictions, b: ClassPredictions, average: AreaAverage) -> Spread:
    variance = float(np.sum(np.square(influences(a, average) - influences(b, average))))
    return Spread(0.0 if variance <= NO_VARIANCE else float(np.sqrt(variance)))


def count_reordered(a: ClassPredictions, b: ClassPredictions) -> float:
    """The rows that the candidates place differently among the other classes' rows, in the class that has fewest."""
    copies = np.ones(len(a)) if a.copies is None else a.copies
    moves = np.nan_to_num(influences(a, "pairs") - influences(b, "pairs")) / (a.weights * np.sqrt(copies))
    counts = []
    for label in np.flatnonzero(a.support):
        own, times = moves[a.actual == label], copies[a.actual == label]
        # Influences are taken about their mean, so the rows that did not move share some value other than zero.
        usual = np.quantile(own, 0.5, weights=times, method="inverted_cdf")
        counts.append(times[np.abs(own - usual) > 1e-9 * np.abs(moves).max()].sum())
    return float(min(counts)) / a.overlap
