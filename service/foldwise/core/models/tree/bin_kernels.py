"""Gathers a node's rows into bins: one for each code of a feature, ascending, with missing cells last."""

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel_part, unsigned
from foldwise.core.models.tree.layout_kernels import COUNT, LOW_HALF, SUMS, WEIGHT, Bins, Rows

Bytes = NDArray[np.uint8]


@kernel_part
def count_classes(listed: Ints, slots: NDArray[np.uint16], rows: Rows, histogram: Ints) -> None:
    """Every feature with few codes in one pass, as classes × slots."""
    for label in range(histogram.shape[0]):
        for slot in range(histogram.shape[1]):
            histogram[label, slot] = 0
    for place in range(len(listed)):
        row = unsigned(listed[place])
        label, count = unsigned(rows.classes[row]), 1 if rows.are_single else int(rows.counts[row])
        for feature in range(slots.shape[1]):
            histogram[label, slots[row, feature]] += count


@kernel_part
def bin_counted(histogram: Ints, start: int, n_left: int, sums: Floats, codes: Ints) -> int:
    """From the slots of the feature at `start`, until its `n_left` copies are found. A row's weight is its count."""
    at, slot = unsigned(0), unsigned(start)
    while n_left > 0:
        if len(histogram) == 2:
            first, second = histogram[0, slot], histogram[1, slot]
            sums[at, SUMS], sums[at, SUMS + 1], count = first, second, int(first + second)
        else:
            count = 0
            for label in range(len(histogram)):
                sums[at, SUMS + label] = histogram[label, slot]
                count += histogram[label, slot]
        # An empty bin is written over, since a branch here could not be foreseen.
        sums[at, COUNT], sums[at, WEIGHT], codes[at] = count, count, np.int64(slot) - start
        at, slot, n_left = at + unsigned(count > 0), slot + unsigned(1), n_left - count
    return int(np.int64(at))


@kernel_part
def bin_pairs(listed: Ints, codes: Bytes, pairs: Ints, n_left: int, by_code: Ints, sums: Floats, found: Ints) -> int:
    """Of two classes with `n_left` copies in all. `by_code` is zeros, one a code, and is left so."""
    lowest, n_fours = len(by_code), len(listed) // 4
    # Four rows are looked up before any is added, for the reason given in `list_kernels`.
    for four in range(n_fours):
        first = unsigned(4 * four)
        a, b = unsigned(listed[first]), unsigned(listed[first + unsigned(1)])
        c, d = unsigned(listed[first + unsigned(2)]), unsigned(listed[first + unsigned(3)])
        at_a, at_b, at_c, at_d = codes[a], codes[b], codes[c], codes[d]
        of_a, of_b, of_c, of_d = pairs[a], pairs[b], pairs[c], pairs[d]
        by_code[unsigned(at_a)] += of_a
        by_code[unsigned(at_b)] += of_b
        by_code[unsigned(at_c)] += of_c
        by_code[unsigned(at_d)] += of_d
        lowest = min(lowest, int(min(min(at_a, at_b), min(at_c, at_d))))
    for place in range(4 * n_fours, len(listed)):
        row = unsigned(listed[unsigned(place)])
        by_code[unsigned(codes[row])] += pairs[row]
        lowest = min(lowest, int(codes[row]))
    n_bins, code = unsigned(0), unsigned(lowest)
    while n_left > 0:
        # An empty bin is written over, since a branch here could not be foreseen.
        pair, found[n_bins] = by_code[code], np.int64(code)
        n_bins, code, n_left = (
            n_bins + unsigned(pair != 0),
            code + unsigned(1),
            n_left - (pair & LOW_HALF) - (pair >> 32),
        )
    for index in range(np.int64(n_bins)):
        pair, by_code[unsigned(found[index])] = by_code[unsigned(found[index])], 0
        sums[index, COUNT] = sums[index, WEIGHT] = (pair & LOW_HALF) + (pair >> 32)
        sums[index, SUMS], sums[index, SUMS + 1] = pair & LOW_HALF, pair >> 32
    return int(np.int64(n_bins))


@kernel_part
def _add_row(row: int, rows: Rows, sums: Floats, at: int) -> None:
    sums[at, COUNT] += rows.counts[row]
    sums[at, WEIGHT] += rows.mass[row]
    if len(rows.classes):
        sums[at, unsigned(SUMS + rows.classes[row])] += rows.mass[row]
    else:
        sums[at, SUMS] += rows.pull[row]


@kernel_part
def bin_unsorted(listed: Ints, codes: Bytes, rows: Rows, by_code: Floats, bins: Bins) -> int:
    """`by_code` is zeros, with a line a code, and is left so."""
    lowest, highest = len(by_code), 0
    for place in range(len(listed)):
        row = unsigned(listed[place])
        _add_row(row, rows, by_code, unsigned(codes[row]))
        lowest, highest = min(lowest, int(codes[row])), max(highest, int(codes[row]))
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
