"""DeLong's variance of an area under ROC curves, with weights and for any number of classes."""

import numpy as np
from scipy import optimize, special

from foldwise.core.arrays import Floats, bin_sums, ratio
from foldwise.core.inference.bounds import Bounds, Difference, normal_reach
from foldwise.core.inference.sizes import effective_sizes
from foldwise.core.metrics.auc import weight_above
from foldwise.core.metrics.metric import AreaAverage
from foldwise.core.predictions import ClassPredictions

# A variance below this is rounding.
NO_VARIANCE = 1e-26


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
    sizes = effective_sizes(p, p.actual, p.n_classes) * p.overlap
    return influence * np.sqrt(ratio(sizes * p.overlap, np.where(sizes > 1 + 1e-9, sizes - 1, 0)))[p.actual]


def area_interval(p: ClassPredictions, average: AreaAverage, area: float, confidence: float) -> Bounds:
    variance = float(np.sum(np.square(influences(p, average))))
    sizes = effective_sizes(p, p.actual, p.n_classes)[p.support > 0]
    if not (variance > NO_VARIANCE and 0 < area < 1):
        return _score_interval(area, sizes, confidence)
    reach = special.stdtrit(max(sizes.min() - 1, 1), (1 + confidence) / 2) * np.sqrt(variance) / (area * (1 - area))
    lower, upper = special.expit(special.logit(area) + np.array([-reach, reach])).tolist()
    return Bounds(lower, upper, "delong")


def _score_interval(area: float, sizes: Floats, confidence: float) -> Bounds:
    """For samples that show no variance, such as a perfect one: the areas from which this one is within
    reach, by Hanley and McNeil's variance. The smallest class stands for the positives."""
    m, n = sizes.min(), sizes.sum() - sizes.min()
    reach = normal_reach(confidence)

    def excess(candidate: float) -> float:
        tails = (1 - candidate) / (2 - candidate) + candidate / (1 + candidate)
        variance = candidate * (1 - candidate) * (1 + max(m + n - 2, 0) * tails / 2) / (m * n)
        return float((candidate - area) ** 2 - reach**2 * variance)

    near = 1e-13
    lower = optimize.brentq(excess, 0, area - near) if area > 2 * near and excess(area - near) < 0 else area
    upper = optimize.brentq(excess, area + near, 1) if area < 1 - 2 * near and excess(area + near) < 0 else area
    return Bounds(lower, upper, "hanley_mcneil_score")


def compare_areas(
    a: ClassPredictions, b: ClassPredictions, average: AreaAverage, difference: float, confidence: float
) -> Difference | None:
    """None where the sample shows no variance to test against."""
    variance = float(np.sum(np.square(influences(a, average) - influences(b, average))))
    if not variance > NO_VARIANCE:
        return None
    error = float(np.sqrt(variance))
    reach, statistic = normal_reach(confidence) * error, difference / error
    p_value = float(2 * special.ndtr(-abs(statistic)))
    return Difference(Bounds(difference - reach, difference + reach, "delong"), "delong", statistic, p_value)
