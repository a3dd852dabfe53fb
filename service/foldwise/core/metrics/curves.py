"""Curves, from all rows, then thinned for transport."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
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
        return cls(rank_by_steps(predictions, ranks.places)(predictions.mass), ranks.scores)

    def thresholds(self, steps: Ints) -> Floats:
        # The double just below the step's score, so that `score > threshold` gives this very point.
        return np.maximum(np.nextafter(self.scores[steps], -np.inf), np.finfo(np.float64).min)


def thin(x: Floats, y: Floats, most: int) -> Ints:
    """At most so many of the curve's points, evenly spread along its length, with both of its ends."""
    if len(x) <= most:
        return np.arange(len(x))
    travelled = np.concatenate([[0], np.cumsum(np.abs(np.diff(x)) + np.abs(np.diff(y)))])
    inner = np.searchsorted(travelled, np.linspace(0, travelled[-1], most)[1:-1])
    return np.unique(np.concatenate([[0], inner, [len(x) - 1]])) if most > 1 else np.array([len(x) - 1])
