"""The score of choosing the best of several candidates, by bootstrapping the choice (Tsamardinos et al. 2018).

Each replicate chooses on the rows that it draws, and scores its choice on the others. A candidate's scores on
both follow from its own out-of-fold predictions alone, so no candidate's predictions need be kept.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.inference.resampler import BATCH_CELLS, FEWEST_IN_BATCH, sum_by_unit
from foldwise.core.metrics.metric import Metric, UndefinedError
from foldwise.core.metrics.scorer import within_bounds
from foldwise.core.predictions import Predictions
from foldwise.core.seeds import random_stream

# More rows or groups than this are dealt at random into so many blocks, which are drawn whole.
MOST_UNITS = 1024


@dataclass(frozen=True, eq=False)
class Draws:
    # Each prediction's unit. A row that was tested several times is one unit.
    units: Ints
    # Units × replicates.
    times: Floats

    @classmethod
    def of(cls, identities: Ints, resamples: int, seed: int) -> "Draws":
        random = random_stream(seed, "choice")
        distinct, units = np.unique(identities, return_inverse=True)
        n_units = min(len(distinct), MOST_UNITS)
        drawn = random.integers(n_units, size=(resamples, n_units)) * resamples + np.arange(resamples)[:, None]
        times = np.bincount(drawn.ravel(), minlength=n_units * resamples).reshape(n_units, resamples)
        return cls(random.permutation(len(distinct))[units] % n_units, times.astype(np.float64))

    @np.errstate(all="ignore")
    def score(self, metric: Metric[Any], predictions: Predictions) -> Floats:
        """2 × replicates: on the drawn rows, and on the others. NaN where there is no value."""
        n_units, n_replicates = self.times.shape
        lanes = np.hstack([self.times, self.times == 0])
        try:
            recipe = metric.summariser(predictions)
        except UndefinedError:
            recipe = None
        # An extreme is no sum, and so cannot be weighted.
        if recipe is None or not recipe.tallies:
            return np.full((2, n_replicates), np.nan)
        matrices = [sum_by_unit(tally, predictions.mass, self.units, n_units) for tally in recipe.tallies]
        batch = max(BATCH_CELLS // max(tally.size for tally in recipe.tallies), FEWEST_IN_BATCH)
        parts = (np.ascontiguousarray(lanes[:, start : start + batch]) for start in range(0, lanes.shape[1], batch))
        values = np.concatenate([metric.compute(recipe.build(*((m @ part).T for m in matrices))) for part in parts])
        shares = np.bincount(self.units, predictions.mass, n_units) @ lanes / predictions.mass.sum()
        values = np.where(shares > 0, values / shares if metric.is_total else values, np.nan)
        return within_bounds(metric, values).reshape(2, n_replicates)


@dataclass(frozen=True, eq=False)
class Choice:
    """In each replicate, how good the best candidate so far is on the drawn rows, and its score on the others."""

    merits: Floats
    scores: Floats

    @classmethod
    def of(cls, replicates: Floats, metric: Metric[Any]) -> "Choice":
        merits = replicates[0] * (1 if metric.direction == "maximize" else -1)
        return cls(np.where(np.isnan(merits), -np.inf, merits), replicates[1])

    def against(self, later: "Choice") -> "Choice":
        wins = later.merits > self.merits
        return Choice(np.where(wins, later.merits, self.merits), np.where(wins, later.scores, self.scores))

    def defined_scores(self) -> Floats:
        return self.scores[np.isfinite(self.merits) & ~np.isnan(self.scores)]
