"""Curves, from all rows, then thinned for transport."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints, bin_sums
from foldwise.core.metrics.ranking import Ranking, rank_by_steps
from foldwise.core.predictions import ClassPredictions


@dataclass(frozen=True, eq=False)
class Sweep:
    """Every operating point of a score. At step i, the rows above `thresholds[i]` are positive."""

    ranking: Ranking
    scores: Floats

    @classmethod
    def of(cls, predictions: ClassPredictions) -> "Sweep":
        ranks = predictions.positive_ranks
        return cls(rank_by_steps(predictions, ranks.places).under(predictions.mass), ranks.scores)

    def thresholds(self, steps: Ints) -> Floats:
        # The double just below the step's score, so that `score > threshold` gives this very point.
        return np.maximum(np.nextafter(self.scores[steps], -np.inf), np.finfo(np.float64).min)

    def threshold_of_best(self, merits: Floats) -> float:
        """Halfway to the next score, which serves new rows best. Of equally good steps, the strictest.

        Calling no row positive has a merit of zero.
        """
        merits = np.append(0, merits)
        n_steps = int(np.argmax(merits >= merits.max() - ROUNDING * np.abs(merits).max()))
        if n_steps == 0:
            return float(self.scores[0])
        edge = float(self.thresholds(np.array(n_steps - 1)))
        if n_steps == len(self.scores):
            return edge
        return min(float(self.scores[n_steps - 1] / 2 + self.scores[n_steps] / 2), edge)


def best_thresholds(sweep: Sweep, predictions: ClassPredictions) -> dict[str, float]:
    """Of two classes, both present."""
    r = sweep.ranking
    best = {
        "f1": sweep.threshold_of_best(2 * r.tp / (r.tp + r.fp + r.tp[-1])),
        "youden": sweep.threshold_of_best(r.tpr - r.fpr),
    }
    if predictions.costs is not None:
        assert predictions.classes.positive is not None
        positive, actual = np.full(len(predictions), predictions.classes.positive), predictions.actual
        savings = predictions.costs.incurred(actual, 1 - positive) - predictions.costs.incurred(actual, positive)
        by_step = bin_sums(predictions.positive_ranks.places, savings * predictions.mass, len(sweep.scores))
        best["cost"] = sweep.threshold_of_best(np.cumsum(by_step))
    return best


def tpr_at(fpr: Floats, ranking: Ranking) -> Floats:
    """The ROC curve's height at these false positive rates, for each weighting; the top of any rise."""
    xs, ys = (rates.reshape(-1, rates.shape[-1]) for rates in (ranking.fpr, ranking.tpr))
    heights = [np.interp(fpr, np.append(0, x), np.append(0, y)) for x, y in zip(xs, ys, strict=True)]
    return np.reshape(heights, (*ranking.fpr.shape[:-1], len(fpr)))


def thin(x: Floats, y: Floats, most: int) -> Ints:
    """At most so many of the curve's points, evenly spread along its length, with both of its ends."""
    if len(x) <= most:
        return np.arange(len(x))
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))])
    inner = np.searchsorted(travelled, np.linspace(0, travelled[-1], most)[1:-1])
    return np.unique(np.concatenate([[0], inner, [len(x) - 1]])) if most > 1 else np.array([len(x) - 1])
