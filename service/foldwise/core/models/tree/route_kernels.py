"""Sends many rows down a large tree side by side, a level at a time.

Most of its nodes get too few rows to be worth a visit each, as `walk_kernels` pays them.
"""

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.layout_kernels import LEAF, LOW_HALF

# Rows go down in blocks, whose cells stay in the cache. Those at a leaf are taken out after so many levels.
BLOCK_ROWS, LEVELS_A_ROUND = 256, 3
# A node has a bit for each code that goes left, so no column may have more levels.
MOST_CODES = 62

_INTS = read_only("int64")


@kernel_part
def _step(cells: Floats, routes: Ints, bars: Floats, rows: Ints, nodes: Ints) -> None:
    for place in range(len(nodes)):
        node = unsigned(nodes[place])
        route, bits = routes[node, 0], routes[node, 1]
        cell = cells[unsigned(route >> 33), unsigned(rows[place])]
        # Any number gets some code too, but its node has no bits. This spares a branch that could not be foreseen.
        code = int(abs(cell) if abs(cell) < MOST_CODES else float(MOST_CODES))
        goes_left = (bits >> code | (cell <= bars[node]) | route >> 32 & np.isnan(cell)) & 1
        nodes[place] = (route & LOW_HALF) - goes_left


@kernel(
    f"void({read_only('float64', 2)}, {_INTS}, {_INTS}, {_INTS}, {_INTS}, {_INTS}, {_INTS},"
    f" {read_only('float64')}, {read_only('boolean')}, {_INTS}, {_INTS}, int64[::1])"
)
def route_rows(
    cells: Floats,
    lines: Ints,
    level_starts: Ints,
    level_codes: Ints,
    rows: Ints,
    left: Ints,
    feature: Ints,
    threshold: Floats,
    missing_left: Flags,
    category_starts: Ints,
    categories: Ints,
    leaves: Ints,
) -> None:
    """As `find_leaves`, for a tree with some split."""
    # One word has a node's line of cells, whether missing ones go left, and its right child. The next has its bits.
    routes, bars = np.empty((len(left), 2), np.int64), np.empty(len(left))
    for node in range(len(left)):
        is_leaf, own, bits = left[node] == LEAF, max(feature[node], 0), 0
        for place in range(category_starts[node], category_starts[node + 1]):
            code = level_codes[level_starts[own] + categories[place]]
            bits |= 1 << code if code >= 0 else 0
        # A leaf sends every row right, to itself.
        routes[node, 0] = node if is_leaf else lines[own] << 33 | int(missing_left[node]) << 32 | left[node] + 1
        routes[node, 1], bars[node] = 0 if is_leaf else bits, np.nan if is_leaf else threshold[node]
    room = np.empty((3, BLOCK_ROWS), np.int64)
    places, own_rows, nodes = room[0], room[1], room[2]
    for first in range(0, len(rows), BLOCK_ROWS):
        n_going = min(BLOCK_ROWS, len(rows) - first)
        for index in range(n_going):
            places[index], own_rows[index], nodes[index] = first + index, rows[first + index], 0
        while n_going:
            for _ in range(LEVELS_A_ROUND):
                _step(cells, routes, bars, own_rows, nodes[:n_going])
            n_kept = 0
            for index in range(n_going):
                place, row, node, kept = places[index], own_rows[index], nodes[index], unsigned(n_kept)
                n_kept += routes[unsigned(node), 0] != node
                leaves[unsigned(place)], places[kept], own_rows[kept], nodes[kept] = node, place, row, node
            n_going = n_kept
