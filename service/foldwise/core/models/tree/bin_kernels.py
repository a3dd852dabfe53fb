"""Gathers a node's rows into bins: one for each code of a feature, ascending, with missing cells last."""

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel_part, unsigned
from foldwise.core.models.tree.layout_kernels import COUNT, SUMS, WEIGHT, Bins, Rows


@kernel_part
def count_classes(
    listed: Ints, few: NDArray[np.uint8], starts: Ints, n_classes: int, rows: Rows, histogram: Ints
) -> None:
    """Every feature with few codes in one pass, as feature × code × class. A feature's part begins at its start."""
    for place in range(len(histogram)):
        histogram[place] = 0
    for place in range(len(listed)):
        row = unsigned(listed[place])
        label, count = rows.classes[row], 1 if rows.are_single else int(rows.counts[row])
        for feature in range(few.shape[1]):
            histogram[unsigned(starts[feature] + np.int64(few[row, feature]) * n_classes + label)] += count


@kernel_part
def bin_counted(histogram: Ints, n_classes: int, sums: Floats, codes: Ints) -> int:
    """From one feature's part of what `count_classes` fills, where each row's weight is its count."""
    n_bins = 0
    for code in range(len(histogram) // n_classes):
        at = unsigned(n_bins)
        if n_classes == 2:
            first, second = histogram[unsigned(2 * code)], histogram[unsigned(2 * code + 1)]
            sums[at, SUMS], sums[at, SUMS + 1], count = first, second, int(first + second)
        else:
            count = 0
            for label in range(n_classes):
                sums[at, SUMS + label] = histogram[code * n_classes + label]
                count += histogram[code * n_classes + label]
        # An empty bin is written over, since a branch here could not be foreseen.
        sums[at, COUNT], sums[at, WEIGHT], codes[at] = count, count, code
        n_bins += count > 0
    return n_bins


@kernel_part
def _add_row(row: int, rows: Rows, sums: Floats, at: int) -> None:
    sums[at, COUNT] += rows.counts[row]
    sums[at, WEIGHT] += rows.mass[row]
    if len(rows.classes):
        sums[at, unsigned(SUMS + rows.classes[row])] += rows.mass[row]
    else:
        sums[at, SUMS] += rows.pull[row]


@kernel_part
def bin_unsorted(listed: Ints, codes: Ints, rows: Rows, by_code: Floats, bins: Bins) -> int:
    """`by_code` is zeros, with a line a code, and is left so."""
    lowest, highest = len(by_code), 0
    for place in range(len(listed)):
        row = unsigned(listed[place])
        _add_row(row, rows, by_code, unsigned(codes[row]))
        lowest, highest = min(lowest, codes[row]), max(highest, codes[row])
    n_bins = 0
    for code in range(lowest, highest + 1):
        if by_code[code, COUNT] > 0:
            for column in range(by_code.shape[1]):
                bins.sums[n_bins, column] = by_code[code, column]
                by_code[code, column] = 0
            bins.codes[n_bins] = code
            n_bins += 1
    return n_bins


@kernel_part
def bin_sorted(listed: Ints, codes: Ints, rows: Rows, bins: Bins) -> int:
    last = -1
    for place in range(len(listed)):
        row = unsigned(listed[place])
        if last < 0 or codes[row] != bins.codes[last]:
            last += 1
            bins.codes[last] = codes[row]
            for column in range(bins.sums.shape[1]):
                bins.sums[last, column] = 0
        _add_row(row, rows, bins.sums, unsigned(last))
    return last + 1
