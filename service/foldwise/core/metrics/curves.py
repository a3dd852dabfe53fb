"""Curves, from all rows, then thinned for transport."""

import math
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints, bin_sums, by_lane
from foldwise.core.metrics import curve_kernels as kernels
from foldwise.core.metrics.metric import Recipe, Summariser
from foldwise.core.metrics.ranking import tally_steps
from foldwise.core.predictions import ClassPredictions, Steps

LOWEST = float(np.finfo(np.float64).min)


@dataclass(frozen=True, eq=False)
class Points:
    """Some operating points. At each, the rows above the threshold are positive."""

    fpr: list[float]
    tpr: list[float]
    precision: list[float]
    fraction: list[float]
    thresholds: list[float]


class Sweep:
    """Every operating point of a score, of rows that have both sides."""

    def __init__(self, predictions: ClassPredictions) -> None:
        self._predictions, self._steps = predictions, predictions.steps
        self._wobble = np.empty(len(self._steps.scores))
        self._best = kernels.survey_steps(self._steps.tp, self._steps.fp, ROUNDING, self._wobble)

    def thin(self, most: int) -> tuple[Points, Points, Points]:
        """For the ROC, precision-recall and gain curves: points spread evenly along each, with both of its ends. The
        first and the last have one fewer, for their origin."""
        tp, fp = self._steps.tp, self._steps.fp
        if len(tp) < most:
            every = self._points(slice(None))
            return every, every, every
        positives, negatives = float(tp[-1]), float(fp[-1])
        rows = positives + negatives
        return (
            self._points(_spread(tp, 1 / positives, fp, 1 / negatives, most - 1)),
            self._points(_spread(tp, 1 / positives, self._wobble, 1, most)),
            self._points(_spread(tp, 1 / positives + 1 / rows, fp, 1 / rows, most - 1)),
        )

    def best_thresholds(self) -> dict[str, float]:
        """Of two classes. Of equally good steps, the strictest."""
        best = {"f1": self._threshold_after(self._best[0]), "youden": self._threshold_after(self._best[1])}
        p = self._predictions
        if p.costs is not None:
            positive = np.full(len(p), p.classes.positive)
            savings = p.costs.incurred(p.actual, 1 - positive) - p.costs.incurred(p.actual, positive)
            merits = np.append(0, np.cumsum(bin_sums(p.positive_ranks.places, savings * p.mass, len(self._wobble))))
            is_best = merits >= merits.max() - ROUNDING * np.abs(merits).max()
            best["cost"] = self._threshold_after(int(np.argmax(is_best)))
        return best

    def _points(self, chosen: Ints | slice) -> Points:
        steps = self._steps
        tp, fp, positives, negatives = steps.tp[chosen], steps.fp[chosen], steps.tp[-1], steps.fp[-1]
        flagged = tp + fp
        # The double just below the step's score, so that `score > threshold` gives this very point.
        thresholds = np.nextafter(steps.scores[chosen], LOWEST)
        columns = fp / negatives, tp / positives, tp / flagged, flagged / (positives + negatives), thresholds
        return Points(*(column.tolist() for column in columns))

    def _threshold_after(self, n_steps: int) -> float:
        """Halfway to the next score, which serves new rows best."""
        scores = self._steps.scores
        if n_steps == 0:
            return float(scores[0])
        last = float(scores[n_steps - 1])
        edge = math.nextafter(last, LOWEST)
        return edge if n_steps == len(scores) else min(last / 2 + float(scores[n_steps]) / 2, edge)


def _spread(x: Floats, x_scale: float, y: Floats, y_scale: float, most: int) -> Ints | slice:
    if len(x) <= most or most == 1:
        return slice(-most, None)
    steps = np.empty(most, dtype=np.int64)
    return steps[: kernels.spread_steps(x, x_scale, y, y_scale, steps)]


def tpr_at(fpr: Floats, sums: Floats) -> Floats:
    """The ROC curve's height at these false positive rates, for each weighting; the top of any rise."""
    positives, negatives = np.split(by_lane(sums), 2)
    heights = np.empty((positives.shape[1], len(fpr)))
    kernels.find_heights(fpr, positives, negatives, heights)
    return heights.reshape(*sums.shape[:-1], len(fpr))


def height_of(steps: Steps, fpr: Floats) -> Floats:
    """As `tpr_at` has it, under the rows' own weights."""
    rates, last = steps.fp / steps.fp[-1], len(steps.fp) - 1
    passed = rates.searchsorted(fpr, "right")
    left, low = (np.where(passed > 0, own[passed - 1], 0) for own in (rates, steps.tp))
    right, high = (own[np.minimum(passed, last)] for own in (rates, steps.tp))
    return np.asarray((low + (high - low) * (fpr - left) / np.where(passed > last, 1, right - left)) / steps.tp[-1])


# The sums that `tpr_at` takes.
summarise_steps = Summariser(lambda predictions: Recipe([tally_steps(predictions)], lambda sums: sums))
