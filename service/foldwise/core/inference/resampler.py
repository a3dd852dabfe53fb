"""Bootstrap replicates of any statistic, paired across candidates.

It is Rubin's Bayesian bootstrap: a replicate gives each unit (a row, or a group) a random positive
weight, where the classical one gives it a whole number of copies. No class can drop out of a replicate,
and the tails lean the way that a skewed metric needs.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, cast

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.inference.by_unit import RecipeByUnit, batch_size
from foldwise.core.inference.cells import merge_alike_decisions
from foldwise.core.inference.kernels import lay_draws
from foldwise.core.inference.ordering import order_rows
from foldwise.core.inference.sizes import effective_size, effective_sizes
from foldwise.core.inference.unseen import Extended, add_unseen
from foldwise.core.lazy import cached_property
from foldwise.core.metrics.metric import Recipe, Statistic
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.core.seeds import random_stream

# More units than this are dealt at random into so many blocks, which are resampled whole. That is a
# cluster bootstrap of the same variance, to within about 1%, and its cost does not grow with the rows.
MOST_UNITS = 4096
# With this many observations in every class, the made-up rows are too light to need a second evaluation.
PLENTY = 1000
ROWS_A_GROUP = 4
MOST_WRITTEN_OUT = 100_000
# Up to this many random numbers are kept for the next sample that wants the same ones.
KEPT_DRAWS = 2**19


@dataclass(frozen=True, eq=False)
class Replicates:
    """A statistic's values, replicates first: of the rows as seen, and with those that may have been missed."""

    seen: Floats
    with_unseen: Floats

    @classmethod
    def of(cls, seen: Floats, with_unseen: Floats | None = None) -> "Replicates":
        return cls(seen, seen if with_unseen is None else with_unseen)


@dataclass(frozen=True, eq=False)
class _Units:
    of_rows: Ints
    # How many observations each unit is worth.
    shapes: Floats
    # Of each row's mass, the part that is drawn with its unit. The rest stays as it is.
    drawn: Floats | None = None


class Resampler:
    """The candidates are predictions for the same rows, all of which have weight."""

    def __init__(self, candidates: Sequence[Predictions], resamples: int, seed: int) -> None:
        self.candidates, self._resamples, self._seed = candidates, resamples, seed
        self.is_grouped = candidates[0].groups is not None

    @cached_property
    def sizes(self) -> Floats:
        """The effective size of each class, or of all rows of numbers."""
        return effective_sizes(self.candidates[0])

    @cached_property
    def size(self) -> float:
        return effective_size(self.candidates[0])

    @cached_property
    def n_units(self) -> float:
        groups = self.candidates[0].groups
        return self.size if groups is None else float(np.count_nonzero(np.bincount(groups)))

    @cached_property
    def balanced_size(self) -> float:
        """The effective size where each class counts alike, which a rare class brings down."""
        sizes = self.sizes[self.sizes > 0]
        return min(float(len(sizes) ** 2 / np.sum(1 / sizes)), self.size)

    @cached_property
    def scarce_size(self) -> float | None:
        """Of two classes, the groups that the scarcer lies in, if it has so many rows in each that a made-up row
        cannot stand for a group. A metric that sets the classes against each other then rests on that many units."""
        if not self.is_grouped or len(self.sizes) != 2 or np.isnan(self.sizes).any():
            return None
        scarcer = int(self.sizes.argmin())
        n_rows = effective_sizes(replace(self.candidates[0], groups=None))[scarcer]
        return min(float(self.sizes[scarcer]), self.size) if n_rows > ROWS_A_GROUP * self.sizes[scarcer] else None

    @np.errstate(all="ignore")
    def harm_of_a_mistake(self, candidate: int, statistic: Statistic[Any], of_a_group: bool) -> float:
        """How far one more row, or group, moves it if this candidate gets that wrong."""
        source = (self._of_cells if statistic.summariser.is_of_decisions else None) or self._written_out or self
        extended = add_unseen(source.candidates[candidate], source._order, of_a_group)
        recipe = statistic.summariser.choose(extended.predictions).recipe(extended.predictions)
        value, *worse = (float(statistic.compute(recipe.under(masses))) for masses in extended.with_a_mistake())
        return float(np.nanmax(np.abs(np.subtract([value, *worse], value))))

    def replicates(self, candidate: int, statistics: Sequence[Statistic[Any]]) -> dict[str, Replicates]:
        of_cells = [statistic for statistic in statistics if statistic.summariser.is_of_decisions and self._of_cells]
        of_rows = [statistic for statistic in statistics if not (of_cells and statistic.summariser.is_of_decisions)]
        replicates: dict[str, Replicates] = {}
        for is_severe in (False, True):
            if own := [each for each in of_rows if each.rests_on_extremes(self.candidates[candidate]) == is_severe]:
                replicates |= (self._written_out or self)._replicates(candidate, own, is_severe)
        return replicates | (self._of_cells._replicates(candidate, of_cells) if of_cells and self._of_cells else {})

    @cached_property
    def _written_out(self) -> "Resampler | None":
        """Whole frequencies as so many rows, while those are few, so that both forms of a table get the same draws."""
        copies = self.candidates[0].copies
        if copies is None or copies.sum() > MOST_WRITTEN_OUT or np.any(copies % 1):
            return None
        rows = np.repeat(np.arange(len(copies)), copies.astype(np.intp))
        return Resampler(
            [replace(each, copies=None).take(rows) for each in self.candidates], self._resamples, self._seed
        )

    @cached_property
    def _of_cells(self) -> "Resampler | None":
        cells = merge_alike_decisions(cast(Sequence[ClassPredictions], self.candidates))
        return cells and Resampler(cells, self._resamples, self._seed)  # type: ignore[return-value]

    @np.errstate(all="ignore")
    def _replicates(
        self, candidate: int, statistics: Sequence[Statistic[Any]], is_severe: bool = False
    ) -> dict[str, Replicates]:
        rows = self.candidates[candidate]
        extended = add_unseen(rows, self._order, is_severe=is_severe)
        chosen = [statistic.summariser.choose(rows) for statistic in statistics]
        recipes = {
            each: self._sum_by_unit(each.recipe(extended.predictions), extended) for each in dict.fromkeys(chosen)
        }
        shares = extended.shares
        del extended
        widest = max(recipe.width for recipe in recipes.values())
        values: dict[str, list[Floats]] = {statistic.name: [] for statistic in statistics}
        for multipliers in self._draw(shares, widest):
            lanes = multipliers.reshape(len(multipliers), -1)
            summaries = {each: recipe.under(lanes, multipliers.shape[1:]) for each, recipe in recipes.items()}
            for statistic, summariser in zip(statistics, chosen, strict=True):
                values[statistic.name].append(statistic.compute(summaries[summariser]))
        joined = {name: np.concatenate(batches, axis=1) for name, batches in values.items()}
        return {name: Replicates.of(*kinds) for name, kinds in joined.items()}

    @cached_property
    def _order(self) -> Ints:
        return order_rows(self.candidates).astype(np.int32)

    @cached_property
    def _units(self) -> _Units:
        rows = self.candidates[0]
        if rows.groups is not None:
            is_used = np.bincount(rows.groups) > 0
            units, shape = (np.cumsum(is_used) - 1)[rows.groups], 1.0
        else:
            units, shape = np.empty(len(rows), dtype=np.intp), 1 / rows.overlap
            units[self._order] = np.arange(len(rows))
            if rows.copies is not None and len(rows) <= MOST_UNITS:
                return _Units(units, rows.copies[self._order] * shape)
        n_units = int(units.max()) + 1
        if n_units > MOST_UNITS:
            units = random_stream(self._seed, "blocks").permutation(n_units)[units] % MOST_UNITS
        # The sum of a row's copies varies by the root of their number, so only that much of it follows its block.
        drawn = None if rows.copies is None or rows.groups is not None else rows.copies**-0.5
        return _Units(units.astype(np.int32), np.full(min(n_units, MOST_UNITS), shape), drawn)

    def _sum_by_unit(self, recipe: Recipe[Any], extended: Extended) -> RecipeByUnit:
        """Each made-up row is a unit after the real ones."""
        n_real, n_units = len(self._units.shapes), len(self._units.shapes) + len(extended.shares)
        units = np.concatenate([self._units.of_rows, np.arange(n_real, n_units, dtype=np.int32)])
        masses = np.concatenate([extended.predictions.weights[: -len(extended.masses)], extended.masses])
        if self._units.drawn is None:
            return RecipeByUnit.of(recipe, masses, units, n_units)
        drawn = masses * np.append(self._units.drawn, np.ones(len(extended.masses)))
        return RecipeByUnit.of(recipe, drawn, units, n_units + 1, fixed=masses - drawn)

    def _draw(self, shares: Floats, widest: int) -> Iterator[Floats]:
        """Multipliers, as units × [without and] with the made-up rows × replicates. All candidates get the same."""
        n_real, is_whole = len(self._units.shapes), self._units.drawn is None
        n_kinds = 1 if (self.sizes >= PLENTY).all() else 2
        made_up, start = _made_up_draws(self._seed, self._resamples, tuple(shares.tolist())), 0
        for draws in _real_draws(self._seed, self._resamples, self._units.shapes, max(widest, n_real) * n_kinds):
            # Scaled to the sample's own size, so that a total varies as a total of so many rows does.
            scale = self._units.shapes.sum() / draws.sum(axis=1)
            multipliers = np.empty((n_real + len(shares) + (not is_whole), n_kinds, len(draws)))
            lay_draws(draws, scale, 1 / self._units.shapes, multipliers)
            unseen = multipliers[n_real : n_real + len(shares)]
            unseen[:, :-1], multipliers[n_real + len(shares) :] = 0, 1
            np.multiply(made_up[:, start : start + len(draws)], scale, out=unseen[:, -1])
            start += len(draws)
            yield multipliers


def _real_draws(seed: int, resamples: int, shapes: Floats, width: int) -> Iterator[Floats]:
    """Batches of replicates × units."""
    batch, are_single = batch_size(width), bool((shapes == 1).all())
    if are_single and resamples * len(shapes) <= KEPT_DRAWS:
        kept = _first_draws(seed, 1 << (resamples * len(shapes) - 1).bit_length())
        draws = kept[: resamples * len(shapes)].reshape(resamples, -1)
        yield from (draws[start : start + batch] for start in range(0, resamples, batch))
        return
    random = random_stream(seed, "intervals")
    for start in range(0, resamples, batch):
        size = min(batch, resamples - start), len(shapes)
        yield random.standard_exponential(size) if are_single else random.standard_gamma(shapes, size)


@lru_cache(maxsize=6)
def _first_draws(seed: int, size: int) -> Floats:
    """Most requests leave the seed alone, and small samples of any size take the start of one stream."""
    return random_stream(seed, "intervals").standard_exponential(size)


def _made_up_draws(seed: int, resamples: int, shares: tuple[float, ...]) -> Floats:
    """Made-up rows × replicates. Their shares follow few patterns, and draws so light are slow."""
    draw = _kept_made_up_draws if resamples * len(shares) <= KEPT_DRAWS // 16 else _kept_made_up_draws.__wrapped__
    return draw(seed, resamples, shares)


@lru_cache(maxsize=32)
def _kept_made_up_draws(seed: int, resamples: int, shares: tuple[float, ...]) -> Floats:
    return np.ascontiguousarray(random_stream(seed, "unseen rows").standard_gamma(shares, (resamples, len(shares))).T)
