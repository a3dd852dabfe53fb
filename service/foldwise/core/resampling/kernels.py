"""Deals whole groups into folds, which must be done one group at a time."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only

_INTS, _FLOATS = read_only("int64"), read_only("float64")


@kernel(f"void({_INTS}, {_INTS}, {_INTS}, {_FLOATS}, {_FLOATS}, int64[::1])")
def deal_groups(order: Ints, starts: Ints, strata: Ints, parts: Floats, shares: Floats, fold_of: Ints) -> None:
    """Each group goes to the fold whose strata it overfills least; of equals, to the emptiest.

    From `starts[group]` up to the next, `parts` are the group's shares of all rows of those `strata`.
    `shares` are the folds' due.
    """
    filled, sizes = np.zeros((strata.max() + 1, len(shares))), np.zeros(len(shares))
    for group in order:
        best, least = 0, np.inf
        for fold in range(len(shares)):
            excess = 0.0
            for cell in range(starts[group], starts[group + 1]):
                excess += parts[cell] * (2 * filled[strata[cell], fold] + parts[cell]) / shares[fold]
            if excess < least * (1 - 1e-9) or (excess < least * (1 + 1e-9) and sizes[fold] < sizes[best]):
                best, least = fold, excess
        fold_of[group] = best
        for cell in range(starts[group], starts[group + 1]):
            filled[strata[cell], best] += parts[cell]
            sizes[best] += parts[cell] / shares[best]
