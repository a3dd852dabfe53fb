"""Sends rows down a tree side by side, a level at a time, which needs no branch that could not be foreseen."""

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.layout_kernels import LEAF, LOW_HALF

# Rows go down in blocks, whose cells stay in the cache. Those at a leaf are taken out after so many levels.
BLOCK_ROWS, LEVELS_A_ROUND = 256, 3
# A node has a bit for each code below this that goes left. Higher ones are looked up.
HIGH_CODES = 62

_INTS = read_only("int64")


@kernel_part
def _is_listed(code: float, codes: Ints, start: int, end: int) -> bool:
    while end - start > 1:
        middle = (start + end) >> 1
        is_past = codes[unsigned(middle)] > code
        start, end = start if is_past else middle, middle if is_past else end
    return bool(codes[unsigned(start)] == code)


@kernel_part
def _step(cells: Floats, routes: Ints, bars: Floats, rows: Ints, nodes: Ints, children: Ints) -> None:
    """Every high code goes right."""
    for place in range(len(nodes)):
        node = unsigned(nodes[place])
        route, bits = routes[node, 0], routes[node, 1]
        cell = cells[unsigned(route >> 33), unsigned(rows[place])]
        # Any number gets some code too, but its node has no bits.
        code = int(abs(cell) if abs(cell) < HIGH_CODES else float(HIGH_CODES))
        children[place] = (route & LOW_HALF) - (
            (bits >> code | (cell <= bars[node]) | route >> 32 & np.isnan(cell)) & 1
        )


@kernel_part
def _turn_listed(
    cells: Floats, routes: Ints, starts: Ints, codes: Ints, rows: Ints, nodes: Ints, children: Ints
) -> None:
    """Sends left the high codes that a node lists."""
    for place in range(len(nodes)):
        start, end = starts[nodes[place]], starts[nodes[place] + 1]
        if start < end and codes[end - 1] >= HIGH_CODES:
            cell = cells[routes[nodes[place], 0] >> 33, rows[place]]
            children[place] -= cell >= HIGH_CODES and _is_listed(cell, codes, start, end)


@kernel(
    f"void({read_only('float64', 2)}, {_INTS}, {_INTS}, {_INTS}, {_INTS}, {read_only('float64')},"
    f" {read_only('boolean')}, {_INTS}, {_INTS}, int64[::1])"
)
def find_leaves(
    cells: Floats,
    lines: Ints,
    rows: Ints,
    left: Ints,
    feature: Ints,
    threshold: Floats,
    missing_left: Flags,
    starts: Ints,
    codes: Ints,
    leaves: Ints,
) -> None:
    """The nodes are those of `Splits`, but their categories are the cells' own `codes`. `leaves` is zeros.

    A node's codes must ascend if any is high.
    """
    if left[0] == LEAF:
        return
    # One word has a node's line of cells, whether missing ones go left, and its right child. The next has its bits.
    # A leaf sends every row right, to itself.
    routes, bars, has_high = np.empty((len(left), 2), np.int64), np.empty(len(left)), False
    for node in range(len(left)):
        is_leaf, bits = left[node] == LEAF, 0
        for place in range(starts[node], starts[node + 1]):
            bits |= 1 << codes[place] if 0 <= codes[place] < HIGH_CODES else 0
            has_high |= codes[place] >= HIGH_CODES
        route = lines[max(feature[node], 0)] << 33 | int(missing_left[node]) << 32 | left[node] + 1
        routes[node, 0] = node if is_leaf else route
        routes[node, 1], bars[node] = 0 if is_leaf else bits, np.nan if is_leaf else threshold[node]
    room = np.empty((4, BLOCK_ROWS), np.int64)
    places, own_rows, nodes, children = room[0], room[1], room[2], room[3]
    for first in range(0, len(rows), BLOCK_ROWS):
        n_going = min(BLOCK_ROWS, len(rows) - first)
        for index in range(n_going):
            places[index], own_rows[index], nodes[index] = first + index, rows[first + index], 0
        while n_going:
            for _ in range(LEVELS_A_ROUND):
                _step(cells, routes, bars, own_rows, nodes[:n_going], children)
                if has_high:
                    _turn_listed(cells, routes, starts, codes, own_rows, nodes[:n_going], children)
                nodes, children = children, nodes
            n_kept = 0
            for index in range(n_going):
                place, row, node, kept = places[index], own_rows[index], nodes[index], unsigned(n_kept)
                n_kept += routes[unsigned(node), 0] != node
                leaves[unsigned(place)], places[kept], own_rows[kept], nodes[kept] = node, place, row, node
            n_going = n_kept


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
