"""The score of choosing the best of several candidates, by bootstrapping the choice (Tsamardinos et al. 2018).

Each replicate chooses on the rows that it draws, and scores its choice on the others. A candidate's scores on
both follow from its own out-of-fold predictions alone, so no candidate's predictions need be kept.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.inference.by_unit import RecipeByUnit, batch_size
from foldwise.core.inference.kernels import count_draws
from foldwise.core.lazy import cached_property
from foldwise.core.metrics.metric import Metric, UndefinedError
from foldwise.core.metrics.scorer import within_bounds
from foldwise.core.predictions import Predictions
from foldwise.core.seeds import random_stream

# More rows or groups than this are dealt at random into so many blocks, which are drawn whole.
MOST_UNITS = 1024
BATCH = 256


@dataclass(frozen=True, eq=False)
class Draws:
    # Each prediction's unit. A row that was tested several times is one unit.
    units: Ints
    # Batches of units × weightings: how often each replicate drew each unit, and then whether it did not.
    lanes: list[NDArray[np.uint8]]

    @classmethod
    def of(cls, identities: Ints, resamples: int, seed: int) -> "Draws":
        random = random_stream(seed, "choice")
        places = (np.bincount(identities) > 0).cumsum() - 1
        n_units = min(int(places[-1]) + 1, MOST_UNITS)
        lanes = []
        for start in range(0, resamples, BATCH):
            lanes.append(np.zeros((n_units, min(BATCH, resamples - start)), dtype=np.uint8))
            count_draws(random.integers(n_units, size=lanes[-1].T.shape), lanes[-1])
        lanes += [(drawn == 0).view(np.uint8) for drawn in lanes]
        return cls((random.permutation(places[-1] + 1) % n_units)[places[identities]], lanes)

    @np.errstate(all="ignore")
    def score(self, metric: Metric[Any], predictions: Predictions) -> Floats:
        """2 × replicates: on the drawn rows, and on the others. NaN where there is no value."""
        n_units = len(self.lanes[0])
        try:
            recipe = metric.summariser.choose(predictions).recipe(predictions)
        except UndefinedError:
            recipe = None
        # An extreme is no sum, and so cannot be weighted.
        if recipe is None or not recipe.tallies:
            return np.full((2, len(self._have_rows) // 2), np.nan)
        by_unit = RecipeByUnit.of(recipe, predictions.mass, self.units, n_units)
        size = batch_size(by_unit.width)
        parts = (
            np.ascontiguousarray(lanes[:, at : at + size])
            for lanes in self.lanes
            for at in range(0, lanes.shape[1], size)
        )
        values = np.concatenate([metric.compute(by_unit.under(part, part.shape[1:])) for part in parts])
        if metric.is_total:
            shares = np.bincount(self.units, predictions.mass, n_units) / predictions.mass.sum()
            values = values / np.concatenate([shares @ lanes for lanes in self.lanes])
        return within_bounds(metric, np.where(self._have_rows, values, np.nan)).reshape(2, -1)

    @cached_property
    def _have_rows(self) -> Flags:
        return np.concatenate([lanes.any(axis=0) for lanes in self.lanes])


@dataclass(frozen=True, eq=False)
class Choice:
    """In each replicate, how good the best candidate so far is on the drawn rows, and its score on the others."""

    merits: Floats
    scores: Floats

    @classmethod
    def of(cls, replicates: Floats, metric: Metric[Any]) -> "Choice":
        merits = replicates[0] * (1 if metric.direction == "maximize" else -1)
        return cls(np.where(np.isnan(merits), -np.inf, merits), replicates[1])

    def after(self, earlier: "Choice | None") -> "Choice":
        """A tie goes to the earlier."""
        if earlier is None:
            return self
        wins = self.merits > earlier.merits
        return Choice(np.where(wins, self.merits, earlier.merits), np.where(wins, self.scores, earlier.scores))

    def defined_scores(self) -> Floats:
        return self.scores[np.isfinite(self.merits) & ~np.isnan(self.scores)]
