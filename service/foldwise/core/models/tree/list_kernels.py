"""Keeps the lists of a sample's rows, and parts a node's stretch of each between its children.

Rows are looked up in one loop and moved in the next. On many servers no load starts until the addresses of all earlier
stores are known, so a single loop would wait out each look-up in turn.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.layout_kernels import Spare

# The look-ups of a node with fewer rows hit the cache, and one loop is then the faster.
FEWEST_LOOKED_UP_APART = 30_000


@kernel_part
def _look_up(listed: Ints, bits: NDArray[np.uint8], inverts: bool, flags: Flags) -> None:
    """A row has a bit rather than a byte, so that a large table's stay in the cache."""
    for place in range(len(listed)):
        row = unsigned(listed[place])
        flags[place] = bool(bits[row >> unsigned(3)] >> (row & unsigned(7)) & unsigned(1)) != inverts


@kernel(f"void({read_only('int32', 2)}, {read_only('uint8')}, boolean[::1], int32[:, ::1])")
def keep_rows(of_table: Ints, bits: NDArray[np.uint8], flags: Flags, lists: Ints) -> None:
    """Keeps the rows whose bits are set. Each list has room for one more, and `flags` for the table's rows."""
    for index in range(len(of_table)):
        listed, kept, n_kept = of_table[index], lists[index], unsigned(0)
        _look_up(listed, bits, False, flags)
        for place in range(len(listed)):
            is_kept, kept[n_kept] = flags[place], listed[place]
            n_kept += unsigned(is_kept)


@kernel_part
def _move_flagged(listed: Ints, carried: Floats, spare: Spare) -> int:
    """Moves the flagged rows to the front, with what they carry, keeping the order on each side. Counts them."""
    n_left = unsigned(0)
    for place in range(len(listed)):
        row, goes_left, n_right = listed[place], spare.flags[place], unsigned(place) - n_left
        # Written to both, since a branch here could not be foreseen.
        if len(carried):
            carried[n_left] = spare.carried[n_right] = carried[place]
        listed[n_left] = spare.rows[n_right] = row
        n_left += unsigned(goes_left)
    right, right_carried = listed[np.int64(n_left) :], carried[np.int64(n_left) :]
    for place in range(len(right)):
        right[place] = spare.rows[place]
    for place in range(len(right_carried)):
        right_carried[place] = spare.carried[place]
    return int(np.int64(n_left))


@kernel_part
def _move_marked(listed: Ints, marks: Flags, spare: Ints) -> None:
    n_left = unsigned(0)
    for place in range(len(listed)):
        row = listed[place]
        goes_left = marks[unsigned(row)]
        listed[n_left] = spare[unsigned(place) - n_left] = row
        n_left += unsigned(goes_left)
    right = listed[np.int64(n_left) :]
    for place in range(len(right)):
        right[place] = spare[place]


@kernel_part
def partition_by_code(listed: Ints, codes: NDArray[Any], by_code: Flags, highest_left: int, spare: Spare) -> int:
    """Left go the codes up to the highest, and those with a flag. Marks their rows, and counts them."""
    for place in range(len(listed)):
        code = codes[unsigned(listed[place])]
        spare.flags[place] = spare.marks[unsigned(listed[place])] = (code <= highest_left) | by_code[unsigned(code)]
    return _move_flagged(listed, spare.carried[:0], spare)


@kernel_part
def partition_sorted(lists: Ints, carried: Floats, start: int, middle: int, end: int, spare: Spare) -> None:
    """Parts every list as the first is parted already."""
    if end - start < FEWEST_LOOKED_UP_APART and carried.shape[1] == 0:
        for index in range(1, len(lists)):
            _move_marked(lists[index][start:end], spare.marks, spare.rows)
        return
    left, right = lists[0][start:middle], lists[0][middle:end]
    # Only the smaller side is marked. The bits of its rows are set, and cleared again at the end.
    marked = left if len(left) <= len(right) else right
    for place in range(len(marked)):
        spare.bits[unsigned(marked[place] >> 3)] |= 1 << (marked[place] & 7)
    for index in range(1, len(lists)):
        _look_up(lists[index][start:end], spare.bits, len(left) > len(right), spare.flags)
        _move_flagged(lists[index][start:end], carried[index - 1][start:end], spare)
    for place in range(len(marked)):
        spare.bits[unsigned(marked[place] >> 3)] = 0
