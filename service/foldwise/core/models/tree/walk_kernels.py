"""Sends rows down a tree, a node at a time, which needs no branch a row."""

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.layout_kernels import LEAF

# Rows go down in blocks, whose cells stay in the cache. An entry is a row, then so many bits of its place there.
BLOCK_BITS = 15
BLOCK_ROWS = 1 << BLOCK_BITS

_INTS = read_only("int64")


@kernel_part
def _part_numbers(entries: Ints, cells: Floats, threshold: float, missing_left: bool, spare: Ints) -> int:
    """Moves the entries that go left to the front, and the others to `spare`. Returns the number of the left ones."""
    n_left = unsigned(0)
    for index in range(len(entries)):
        entry = entries[index]
        cell = cells[unsigned(entry >> BLOCK_BITS)]
        entries[n_left] = spare[unsigned(index) - n_left] = entry
        n_left += unsigned(not cell > threshold if missing_left else cell <= threshold)
    return int(np.int64(n_left))


@kernel_part
def _part_levels(entries: Ints, cells: Floats, by_code: Flags, spare: Ints) -> int:
    """Likewise. The last flag is for a missing cell."""
    n_left, missing = unsigned(0), len(by_code) - 1.0
    for index in range(len(entries)):
        entry = entries[index]
        cell = cells[unsigned(entry >> BLOCK_BITS)]
        entries[n_left] = spare[unsigned(index) - n_left] = entry
        n_left += unsigned(by_code[unsigned(np.int64(cell if cell < missing else missing))])
    return int(np.int64(n_left))


@kernel_part
def _walk(
    binding: tuple[Floats, Ints, Ints, Ints, Flags],
    nodes: tuple[Ints, Ints, Floats, Flags, Ints, Ints],
    rows: Ints,
    entries: Ints,
    spare: Ints,
    waiting: Ints,
    leaves: Ints,
) -> None:
    cells, lines, level_starts, level_codes, by_code = binding
    left, feature, threshold, missing_left, category_starts, categories = nodes
    for place in range(len(rows)):
        entries[place] = rows[place] << BLOCK_BITS | place
    n_waiting, waiting[0, 0], waiting[0, 1], waiting[0, 2] = 1, 0, 0, len(rows)
    while n_waiting:
        n_waiting -= 1
        node, start, end = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
        own = entries[start:end]
        if left[node] == LEAF:
            for index in range(len(own)):
                leaves[unsigned(own[index] & (BLOCK_ROWS - 1))] = node
            continue
        if np.isnan(threshold[node]):
            codes, listed = (
                level_codes[level_starts[feature[node]] :],
                range(category_starts[node], category_starts[node + 1]),
            )
            for place in listed:
                by_code[codes[categories[place]]] = True
            by_code[-1] = missing_left[node]
            n_left = _part_levels(own, cells[lines[feature[node]]], by_code, spare)
            for place in listed:
                by_code[codes[categories[place]]] = False
        else:
            n_left = _part_numbers(own, cells[lines[feature[node]]], threshold[node], missing_left[node], spare)
        right = own[n_left:]
        for index in range(len(right)):
            right[index] = spare[index]
        for side in range(2):
            low, high = (start + n_left, end) if side else (start, start + n_left)
            waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2] = left[node] + side, low, high
            n_waiting += high > low


@kernel(
    f"void({read_only('float64', 2)}, {_INTS}, {_INTS}, {_INTS}, boolean[::1], {_INTS}, {_INTS}, {_INTS},"
    f" {read_only('float64')}, {read_only('boolean')}, {_INTS}, {_INTS}, int64[::1])"
)
def find_leaves(
    cells: Floats,
    lines: Ints,
    level_starts: Ints,
    level_codes: Ints,
    by_code: Flags,
    rows: Ints,
    left: Ints,
    feature: Ints,
    threshold: Floats,
    missing_left: Flags,
    category_starts: Ints,
    categories: Ints,
    leaves: Ints,
) -> None:
    """The first four are those of a `Binding`, and those after `rows` of `Splits`.

    `by_code` is a clear flag for each code of any column, one for a level that it lacks, and one for missing cells.
    """
    entries, spare = np.empty(min(len(rows), BLOCK_ROWS), np.int64), np.empty(min(len(rows), BLOCK_ROWS), np.int64)
    waiting = np.empty((len(left) // 2 + 2, 3), np.int64)
    for first in range(0, len(rows), BLOCK_ROWS):
        block = slice(first, first + BLOCK_ROWS)
        _walk(
            (cells, lines, level_starts, level_codes, by_code),
            (left, feature, threshold, missing_left, category_starts, categories),
            rows[block],
            entries,
            spare,
            waiting,
            leaves[block],
        )


@kernel(f"int64({_INTS}, int64[::1])")
def order_by_level(left: Ints, nodes: Ints) -> int:
    """Fills in the nodes that the root reaches, from the top down, and counts them."""
    nodes[0], n_nodes, place = 0, 1, 0
    while place < n_nodes:
        if left[nodes[place]] != LEAF:
            nodes[n_nodes], nodes[n_nodes + 1] = left[nodes[place]], left[nodes[place]] + 1
            n_nodes += 2
        place += 1
    return n_nodes
