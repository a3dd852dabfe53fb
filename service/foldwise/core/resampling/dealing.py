"""Deals rows, or whole groups of them, into parts that each get their share of every stratum."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.resampling import kernels
from foldwise.core.seeds import random_stream

# The search for folds that each have every stratum makes at most so many moves, each the best of so many groups.
MOST_MOVES, MOST_WEIGHED = 500, 30


def by_first_row(codes: Ints) -> Ints:
    """Numbered anew in the order of appearance, so that no name moves a fold."""
    codes = codes - codes.min()
    first_rows = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first_rows, codes, np.arange(len(codes)))
    return np.asarray(np.argsort(np.argsort(first_rows))[codes])


def deal_rows(strata: Ints, n_folds: int, random: np.random.Generator | None) -> Ints:
    # In the smallest types, of which more fit the cache.
    order, numbers = (np.arange(n, dtype=np.min_scalar_type(-n - 1)) for n in (len(strata), n_folds))
    if random:
        random.shuffle(order)
    sizes = np.bincount(strata)
    # Dealing in turn evens out both the folds and each class. Sorting each class's share
    # then keeps neighbours together, which is the point of not shuffling.
    assignment = np.empty(len(strata), dtype=numbers.dtype)
    dealt = (np.append(0, sizes.cumsum())[:, None] + np.arange(n_folds - 1, -1, -1)) // n_folds
    folds = np.tile(numbers, len(sizes)).repeat(np.diff(dealt, axis=0).ravel())
    assignment[_by_stratum(order, strata)] = folds
    return assignment.astype(np.intp)


def _by_stratum(order: Ints, strata: Ints) -> Ints:
    if not (last := strata.max()):
        return order
    # numpy sorts small types by radix.
    return order[np.argsort(strata.astype(np.min_scalar_type(last))[order], kind="stable")]


def pick_rows(strata: Ints, n_picked: int, random: np.random.Generator) -> Ints:
    order = _by_stratum(random.permutation(len(strata)), strata)
    # Evenly spaced picks from a random start give each class its share to within a row.
    return order[(np.arange(n_picked) * len(strata) + random.integers(len(strata))) // n_picked]


def deal_groups(groups: Ints, strata: Ints, shares: Floats, random: np.random.Generator | None) -> Ints:
    """Each row's part. No part stays empty if there are groups enough."""
    groups, n_strata = by_first_row(groups), int(strata.max()) + 1
    cells, counts = np.unique(groups.astype(np.int64) * n_strata + strata, return_counts=True)
    owners, cell_strata = np.divmod(cells, n_strata)
    parts = counts / np.bincount(strata)[cell_strata]
    # Large groups go first, while there is room to make up for them; the noise makes repeats differ.
    bulk = np.asarray(np.bincount(owners, parts), dtype=np.float64)
    order = np.argsort(-bulk * (random.lognormal(size=len(bulk)) if random else 1), kind="stable")
    fold_of = np.empty(len(bulk), dtype=np.int64)
    starts = np.searchsorted(owners, np.arange(len(bulk) + 1))
    kernels.deal_groups(order, starts, cell_strata, parts, shares, fold_of)
    for empty in np.setdiff1d(np.arange(len(shares)), fold_of):
        spare = order[np.bincount(fold_of)[fold_of[order]] > 1]
        fold_of[spare[-1]] = empty
    return _spread_strata(fold_of, owners, cell_strata, bulk, random or random_stream(0, "spreading"))[groups]


def _spread_strata(fold_of: Ints, owners: Ints, strata: Ints, bulk: Floats, random: np.random.Generator) -> Ints:
    """While a stratum lacks a fold and has two groups in another, moves one of those over: the one that takes the
    last rows of the fewest strata with it, and of those the smallest. The best folds on the way are kept.

    `owners` and `strata` list each group's strata, group by group.
    """
    present = np.zeros((strata.max() + 1, fold_of.max() + 1), dtype=np.int64)
    np.add.at(present, (strata, fold_of[owners]), 1)
    attainable, reached = np.minimum(present.sum(axis=1), present.shape[1]), np.count_nonzero(present, axis=1)
    if (reached == attainable).all():
        return fold_of
    of_group = np.split(strata, np.flatnonzero(np.diff(owners)) + 1)
    best, most, moved = fold_of.copy(), reached.sum(), -1
    for _ in range(MOST_MOVES):
        if not len(short := np.flatnonzero(reached < attainable)):
            break
        stratum = random.choice(short)
        fold, members = random.choice(np.flatnonzero(present[stratum] == 0)), owners[strata == stratum]
        spare = members[(present[stratum, fold_of[members]] > 1) & (members != moved)]
        spare = random.permutation(spare)[:MOST_WEIGHED]
        moved = min(spare, key=lambda g: (np.count_nonzero(present[of_group[g], fold_of[g]] == 1), bulk[g]))
        own = of_group[moved]
        present[own, fold_of[moved]] -= 1
        present[own, fold] += 1
        fold_of[moved], reached[own] = fold, np.count_nonzero(present[own], axis=1)
        if reached.sum() > most:
            best, most = fold_of.copy(), reached.sum()
    return best
