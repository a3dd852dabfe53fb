"""A summary under many weightings of the units that rows belong to.

The rows are summed into a sparse matrix of bins × units once, and a batch of weightings is then one product.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints, as_floats, as_ints
from foldwise.core.inference.kernels import add_to_cells, list_cells, multiply_counts, multiply_weights
from foldwise.core.metrics.metric import Recipe, SumsByUnit, Tally

# Batches are sized to stay in the cache, but a few weightings at once use the processor far better.
BATCH_CELLS, FEWEST_IN_BATCH = 250_000, 16
MOST_BATCH_CELLS = 8_000_000

# Units × weightings.
Lanes = Floats | NDArray[np.uint8]


@dataclass(frozen=True, eq=False)
class RecipeByUnit:
    # Also takes the shape that the weightings are to have.
    under: Callable[[Lanes, tuple[int, ...]], Any]
    # The most numbers that one weighting needs at once.
    width: int

    @classmethod
    def of(
        cls, recipe: Recipe[Any], masses: Floats, units: Ints, n_units: int, fixed: Floats | None = None
    ) -> "RecipeByUnit":
        """The rows' `fixed` masses, if they have any, all go to the last unit."""
        matrices, build = [_sum_by_unit(each, masses, units, n_units, fixed) for each in recipe.tallies], recipe.build
        if recipe.by_unit:
            own = recipe.by_unit(*matrices)
            return cls(lambda lanes, shape: own(lanes.astype(np.float64, copy=False), shape), recipe.summary_size or 1)

        def under(lanes: Lanes, shape: tuple[int, ...]) -> Any:
            return build(*(_multiply(matrix, lanes).T.reshape(*shape, -1) for matrix in matrices))

        return cls(under, max(recipe.summary_size, *(tally.size for tally in recipe.tallies)))


def batch_size(width: int) -> int:
    return max(BATCH_CELLS // width, min(FEWEST_IN_BATCH, MOST_BATCH_CELLS // width), 1)


def _multiply(matrix: SumsByUnit, lanes: Lanes) -> Floats:
    sums = np.zeros((len(matrix.starts) - 1, lanes.shape[1]))
    multiply = multiply_counts if lanes.dtype == np.uint8 else multiply_weights
    multiply(*matrix, np.ascontiguousarray(lanes), sums)
    return sums


def _sum_by_unit(tally: Tally, masses: Floats, units: Ints, n_units: int, fixed: Floats | None) -> SumsByUnit:
    def of_entries(by_row: NDArray[Any]) -> NDArray[Any]:
        return by_row if tally.rows is None else by_row[tally.rows]

    def amounts_of(own: Floats) -> Floats:
        return as_floats(of_entries(own) if tally.values is None else of_entries(own) * tally.values)

    amounts, units = amounts_of(masses), of_entries(units).astype(np.int32, copy=False)
    bins = np.zeros(len(units), dtype=np.int64) if tally.bins is None else as_ints(tally.bins)
    if fixed is not None:
        bins, units = np.tile(bins, 2), np.append(units, np.full_like(units, n_units - 1))
        amounts = np.append(amounts, amounts_of(fixed))
    if tally.size * n_units <= len(units):
        sums = np.zeros((tally.size, n_units))
        add_to_cells(bins, units, amounts, sums)
        bins, units = sums.nonzero()
        return SumsByUnit(bins.searchsorted(np.arange(tally.size + 1)), units.astype(np.int32), sums[bins, units])
    matrix = SumsByUnit(np.zeros(tally.size + 1, dtype=np.int64), np.empty_like(units), np.empty(len(units)))
    n_cells = list_cells(bins, units, amounts, n_units, *matrix)
    return SumsByUnit(matrix.starts, matrix.units[:n_cells].copy(), matrix.amounts[:n_cells].copy())
