"""A stable radix sort of 64-bit keys."""

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

Keys = NDArray[np.uint64]

MOST_DIGIT_BITS = 11
# A stretch up to this long is sorted by insertion.
SHORT = 24
SIGN, INFINITY = np.uint64(1 << 63), np.uint64(0x7FF << 52)


@kernel(f"void({read_only('uint64')}, uint64[::1])")
def key_numbers(bits: Keys, keys: Keys) -> None:
    """From the bits of doubles to keys in their order. Both zeros get one key, and every NaN the last."""
    for row in range(len(bits)):
        size = bits[row] & ~SIGN
        keys[row] = ~unsigned(0) if size > INFINITY else SIGN - size if bits[row] & SIGN else SIGN + size


@kernel("void(uint64[::1])")
def unkey_numbers(keys: Keys) -> None:
    for row in range(len(keys)):
        keys[row] = keys[row] - SIGN if keys[row] & SIGN else (SIGN - keys[row]) | SIGN


@kernel_part
def _bit_length(number: int) -> int:
    length = 0
    while number:
        number, length = number >> unsigned(1), length + 1
    return length


@kernel_part
def _insert(keys: Keys, rows: Ints, start: int, end: int) -> None:
    for place in range(start + 1, end):
        key, row, at = keys[place], rows[place] if len(rows) else 0, place
        while at > start and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            if len(rows):
                rows[at] = rows[at - 1]
            at -= 1
        keys[at] = key
        if len(rows):
            rows[at] = row


@kernel_part
def _deal(source: tuple[Keys, Ints], target: tuple[Keys, Ints], lowest: int, shift: int, places: Ints) -> None:
    """By one digit. `places` has the number of keys with each."""
    (keys, rows), (dealt_keys, dealt_rows), mask, total = source, target, unsigned(len(places) - 1), 0
    for digit in range(len(places)):
        places[digit], total = total, total + places[digit]
    for index in range(len(keys)):
        digit = (keys[index] - lowest) >> shift & mask
        at = unsigned(places[digit])
        places[digit], dealt_keys[at] = at + unsigned(1), keys[index]
        if len(rows):
            dealt_rows[at] = rows[index]


@kernel_part
def _sort_by_top(own: tuple[Keys, Ints], spare: tuple[Keys, Ints], counts: Ints) -> tuple[int, int]:
    """By the three top digits of each key less the lowest. Returns that key, and the number of bits below them."""
    (keys, rows), (spare_keys, spare_rows) = own, spare
    lowest = highest = keys[0]
    for index in range(len(keys)):
        lowest, highest = min(lowest, keys[index]), max(highest, keys[index])
    if lowest == highest:
        return lowest, unsigned(0)
    bits = min(_bit_length(unsigned(len(keys))), MOST_DIGIT_BITS)
    low, width, mask = unsigned(max(_bit_length(highest - lowest) - 3 * bits, 0)), unsigned(bits), (1 << bits) - 1
    first, second, third = counts[0, : mask + 1], counts[1, : mask + 1], counts[2, : mask + 1]
    for digit in range(mask + 1):
        first[digit] = second[digit] = third[digit] = 0
    for index in range(len(keys)):
        spare_keys[index], top = keys[index], (keys[index] - lowest) >> low
        first[top & unsigned(mask)] += 1
        second[top >> width & unsigned(mask)] += 1
        third[top >> width >> width] += 1
    for index in range(len(rows)):
        spare_rows[index] = rows[index]
    _deal(spare, own, lowest, low, first)
    _deal(own, spare, lowest, low + width, second)
    _deal(spare, own, lowest, low + width + width, third)
    return lowest, low


@kernel("void(uint64[::1], int64[::1], uint64[::1], int64[::1])")
def sort_keys(keys: Keys, rows: Ints, spare_keys: Keys, spare_rows: Ints) -> None:
    """`rows` move with their keys, or are empty. Keys that share their top digits are then sorted on their own."""
    counts, waiting = np.empty((3, 1 << MOST_DIGIT_BITS), np.int64), [(0, len(keys))]
    while waiting:
        start, end = waiting.pop()
        if end - start <= SHORT:
            _insert(keys, rows, start, end)
            continue
        own, spare = (keys[start:end], rows[start:end]), (spare_keys[start:end], spare_rows[start:end])
        lowest, low = _sort_by_top(own, spare, counts)
        place = start + 1 if low else end
        while place < end:
            if keys[unsigned(place)] >= keys[unsigned(place - 1)]:
                place += 1
                continue
            first, top = place, (keys[place] - lowest) >> low
            while first > start and (keys[first - 1] - lowest) >> low == top:
                first -= 1
            while place < end and (keys[place] - lowest) >> low == top:
                place += 1
            waiting.append((first, place))
