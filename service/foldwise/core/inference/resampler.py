"""Bootstrap replicates of any statistic, paired across candidates.

It is Rubin's Bayesian bootstrap: a replicate gives each unit (a row, or a group) a random positive
weight, where the classical one gives it a whole number of copies. No class can drop out of a replicate,
and the tails lean the way that a skewed metric needs. Every summary is made of weighted sums, so the rows
are summed into a sparse matrix of bins × units once, and a batch of replicates is one product.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.core.arrays import Floats, Ints, bin_sums
from foldwise.core.inference.ordering import order_rows
from foldwise.core.inference.sizes import effective_sizes, strata_of
from foldwise.core.inference.unseen import Extended, add_unseen
from foldwise.core.metrics.metric import Recipe, Statistic, Tally
from foldwise.core.predictions import Predictions
from foldwise.core.seeds import random_stream

# More units than this are dealt at random into so many blocks, which are resampled whole. That is a
# cluster bootstrap of the same variance, to within about 1%, and its cost does not grow with the rows.
MOST_UNITS = 4096
# With this many observations in every class, the made-up rows are too light to need a second evaluation.
PLENTY = 1000
# Batches of replicates are sized to stay in the cache, but a few at once use the processor far better.
BATCH_CELLS, FEWEST_IN_BATCH = 500_000, 16


@dataclass(frozen=True, eq=False)
class Replicates:
    """A statistic's values, replicates first: of the rows as seen, and with those that may have been missed."""

    seen: Floats
    with_unseen: Floats

    def __sub__(self, other: "Replicates") -> "Replicates":
        return Replicates(self.seen - other.seen, self.with_unseen - other.with_unseen)


@dataclass(frozen=True, eq=False)
class _Units:
    of_rows: Ints
    # How many observations each unit is worth.
    shapes: Floats


@dataclass(frozen=True, eq=False)
class _RecipeByUnit:
    """Each tally as a matrix of bins × units, where each made-up row is a unit after the real ones."""

    matrices: list[Any]
    build: Callable[..., Any]
    # The most numbers that one replicate needs at once.
    width: int

    def under(self, lanes: Floats, shape: tuple[int, ...]) -> Any:
        return self.build(*((matrix @ lanes).T.reshape(*shape, -1) for matrix in self.matrices))


def sum_by_unit(tally: Tally, masses: Floats, units: Ints, n_units: int) -> Any:
    """A sparse matrix of bins × units."""
    amounts = masses if tally.values is None else masses * tally.values
    if tally.bins is None or tally.size * n_units <= len(units):
        cells = units if tally.bins is None else tally.bins.astype(np.int64) * n_units + units
        return sparse.csr_array(bin_sums(cells, amounts, tally.size * n_units).reshape(-1, n_units))
    return sparse.csr_array((amounts, (tally.bins.astype(np.int32), units)), (tally.size, n_units))


class Resampler:
    """The candidates are predictions for the same rows, all of which have weight."""

    def __init__(self, candidates: Sequence[Predictions], resamples: int, seed: int) -> None:
        self.candidates, self._resamples, self._seed = candidates, resamples, seed
        self.is_grouped = candidates[0].groups is not None

    @cached_property
    def sizes(self) -> Floats:
        """The effective size of each class, or of all rows of numbers."""
        return effective_sizes(self.candidates[0], *strata_of(self.candidates[0]))

    @cached_property
    def size(self) -> float:
        rows = self.candidates[0]
        return float(effective_sizes(rows, np.zeros(len(rows), dtype=np.intp), 1)[0])

    @np.errstate(all="ignore")
    def replicates(self, candidate: int, statistics: Sequence[Statistic[Any]]) -> dict[str, Replicates]:
        if not statistics:
            return {}
        extended = add_unseen(self.candidates[candidate], self.sizes, self._order)
        summarisers = dict.fromkeys(statistic.summariser for statistic in statistics)
        recipes = {each: self._sum_by_unit(each(extended.predictions), extended) for each in summarisers}
        shares = extended.shares
        del extended
        widest = max(recipe.width for recipe in recipes.values())
        values: dict[str, list[Floats]] = {statistic.name: [] for statistic in statistics}
        for multipliers in self._draw(candidate, shares, widest):
            lanes = np.ascontiguousarray(multipliers.reshape(-1, multipliers.shape[-1]).T)
            summaries = {each: recipe.under(lanes, multipliers.shape[:-1]) for each, recipe in recipes.items()}
            for statistic in statistics:
                values[statistic.name].append(statistic.compute(summaries[statistic.summariser]))
        joined = {name: np.concatenate(batches, axis=1) for name, batches in values.items()}
        return {name: Replicates(both[0], both[-1]) for name, both in joined.items()}

    @cached_property
    def _order(self) -> Ints:
        return order_rows(self.candidates)

    @cached_property
    def _units(self) -> _Units:
        rows = self.candidates[0]
        if rows.groups is not None:
            is_used = np.bincount(rows.groups) > 0
            units, shape = (np.cumsum(is_used) - 1)[rows.groups], 1.0
        else:
            units, shape = np.empty(len(rows), dtype=np.intp), 1 / rows.overlap
            units[self._order] = np.arange(len(rows))
            if rows.copies is not None:
                return _Units(units, rows.copies[self._order] * shape)
        n_units = int(units.max()) + 1
        if n_units > MOST_UNITS:
            units = random_stream(self._seed, "blocks").permutation(n_units)[units] % MOST_UNITS
        return _Units(units.astype(np.int32), np.full(min(n_units, MOST_UNITS), shape))

    def _sum_by_unit(self, recipe: Recipe[Any], extended: Extended) -> _RecipeByUnit:
        n_real, n_units = len(self._units.shapes), len(self._units.shapes) + len(extended.shares)
        units = np.concatenate([self._units.of_rows, np.arange(n_real, n_units, dtype=np.int32)])
        masses = np.concatenate([extended.predictions.weights[: -len(extended.masses)], extended.masses])
        matrices = [sum_by_unit(tally, masses, units, n_units) for tally in recipe.tallies]
        width = max(recipe.summary_size, *(tally.size for tally in recipe.tallies))
        return _RecipeByUnit(matrices, recipe.build, width)

    def _draw(self, candidate: int, shares: Floats, widest: int) -> Iterator[Floats]:
        """Multipliers, as [without and] with the made-up rows × replicates × units.

        All candidates get the same for the real rows, and their own for the made-up ones: two models that
        agreed on every row may still differ on the next.
        """
        shapes = self._units.shapes
        real = random_stream(self._seed, "intervals")
        made_up = random_stream(self._seed, "unseen rows", repeat=candidate)
        n_kinds = 1 if (self.sizes >= PLENTY).all() else 2
        widest = max(widest, len(shapes)) * n_kinds
        batch = max(BATCH_CELLS // widest, min(FEWEST_IN_BATCH, FEWEST_IN_BATCH * BATCH_CELLS // widest), 1)
        for start in range(0, self._resamples, batch):
            size = min(batch, self._resamples - start)
            if (shapes == 1).all():
                draws = real.standard_exponential((size, len(shapes)))
            else:
                draws = real.standard_gamma(shapes, (size, len(shapes)))
            # Scaled to the sample's own size, so that a total varies as a total of so many rows does.
            scale = shapes.sum() / draws.sum(axis=1, keepdims=True)
            multipliers = np.zeros((n_kinds, size, len(shapes) + len(shares)))
            multipliers[:, :, : len(shapes)] = draws * scale / shapes
            multipliers[-1, :, len(shapes) :] = made_up.standard_gamma(shares, (size, len(shares))) * scale
            yield multipliers
