"""What BLAS cannot do for a `Design`: build it, and take its products with categories.

Here `dense` is transposed, with a line for each term.
"""

import math

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

_INDICATORS, _MATRIX = read_only("int32", 2), read_only("float64", 2)
_LINE, _INTS = read_only("float64"), read_only("int64")
# Rows are taken in blocks that stay in the cache.
BLOCK_ROWS = 1024
# Sums are made of partial ones of this length, which keeps their digits.
PARTIAL = 1024


@kernel_part
def _moments_about(values: Floats, rows: Ints, mass: Floats, shrink: float, centre: float) -> tuple[float, float, bool]:
    """The mean and the variance of the shrunk values, and whether the centre was near enough to keep their digits."""
    whole = known = moved = spread = 0.0
    for first in range(0, len(rows), PARTIAL):
        steps = squares = 0.0
        for place in range(first, min(first + PARTIAL, len(rows))):
            step, weight = values[unsigned(rows[unsigned(place)])] * shrink - centre, mass[unsigned(place)]
            whole += weight
            if not np.isnan(step):
                known, steps, squares = known + weight, steps + weight * step, squares + weight * step * step
        moved, spread = moved + steps, spread + squares
    excess = moved * moved / known
    return centre + moved / known, (spread - excess if spread > excess else 0.0) / whole, excess <= 0.9 * spread


@kernel(f"({_LINE}, {_INTS}, {_LINE})")
def find_moments(values: Floats, rows: Ints, mass: Floats) -> tuple[float, float]:
    """The mean of the cells that are not missing, and their deviation if the others are at the mean.

    For a constant, the deviation is any scale that suits it.
    """
    first = 0
    while first < len(rows) and np.isnan(values[rows[first]]):
        first += 1
    if first == len(rows):
        return 0.0, 1.0
    # Taken about one of the values, which keeps the digits of large, close numbers.
    origin, exponent = values[rows[first]], 0
    mean, variance, is_near = _moments_about(values, rows, mass, 1.0, origin)
    if not 1e-100 < variance < 1e100:
        largest = 0.0
        for place in range(len(rows)):
            size = abs(values[unsigned(rows[place])])
            largest = size if size > largest else largest
        # Dividing by a power of two is exact, and keeps sums and squares within range.
        exponent = max(math.frexp(largest)[1], -1000)
        shrink = math.ldexp(1.0, -exponent)
        mean, variance, is_near = _moments_about(values, rows, mass, shrink, origin * shrink)
    if not is_near:
        mean, variance, _ = _moments_about(values, rows, mass, math.ldexp(1.0, -exponent), mean)
    scale = np.sqrt(variance) if variance else abs(mean) if mean else 1.0
    return math.ldexp(mean, exponent), math.ldexp(scale, exponent)


@kernel(f"void({_MATRIX}, {_INTS}, {_INTS}, {_MATRIX}, {_INTS}, float64[:, ::1])")
def standardise(cells: Floats, lines: Ints, rows: Ints, scaling: Floats, places: Ints, dense: Floats) -> None:
    """Writes each line into its place. Its `scaling` is a mean for missing cells, a shift and a scale."""
    for first in range(0, len(rows), BLOCK_ROWS):
        block = rows[first : first + BLOCK_ROWS]
        for feature in range(len(lines)):
            values, own = cells[lines[feature]], dense[places[feature], first : first + BLOCK_ROWS]
            mean, shift, factor = scaling[feature, 0], scaling[feature, 1], 2 / scaling[feature, 2]
            for row in range(len(own)):
                own[row] = values[unsigned(block[row])]
            for row in range(len(own)):
                own[row] = ((mean if np.isnan(own[row]) else own[row]) / 2 - shift / 2) * factor


@kernel(f"void({_INTS}, {_INTS}, {_LINE}, float64[::1])")
def weigh_codes(codes: Ints, rows: Ints, mass: Floats, weights: Floats) -> None:
    """The first weight is that of the missing cells."""
    for place in range(len(rows)):
        weights[unsigned(codes[unsigned(rows[place])] + 1)] += mass[place]


@kernel(f"void({_INTS}, {_INTS}, {_INTS}, int64, int32[:, ::1])")
def look_up(terms: Ints, codes: Ints, rows: Ints, feature: int, indicators: Ints) -> None:
    for place in range(len(rows)):
        indicators[place, unsigned(feature)] = terms[codes[unsigned(rows[place])]]


@kernel(f"void({_MATRIX}, {_INTS}, {_INDICATORS}, {_MATRIX}, float64[:, ::1])")
def multiply(dense: Floats, dense_terms: Ints, indicators: Ints, coefficients: Floats, out: Floats) -> None:
    """`coefficients` is outputs × terms, after a column of zeros for the reference levels."""
    # One order of summing, so a row's prediction has the same bits in any batch.
    room = np.empty(BLOCK_ROWS)
    for first in range(0, len(out), BLOCK_ROWS):
        totals = room[: min(BLOCK_ROWS, len(out) - first)]
        for output in range(len(coefficients)):
            own = coefficients[output]
            for row in range(len(totals)):
                totals[row] = 0.0
            for column in range(len(dense)):
                line, coefficient = dense[column, first : first + BLOCK_ROWS], own[dense_terms[column] + 1]
                for row in range(len(totals)):
                    totals[row] += line[row] * coefficient
            for feature in range(indicators.shape[1]):
                for row in range(len(totals)):
                    totals[row] += own[unsigned(indicators[unsigned(first + row), feature] + 1)]
            for row in range(len(totals)):
                out[unsigned(first + row), output] = totals[row]


@kernel(f"int64({_INDICATORS}, int64[::1], int32[::1], int32[:, ::1])")
def find_patterns(indicators: Ints, slots: Ints, pattern_of: Ints, patterns: Ints) -> int:
    """Fills in the distinct rows as they come, and each row's place among them. Returns their number.

    `slots` is a hash table of zeros, whose length is a power of two and more than the rows.
    """
    n_patterns, mask = 0, unsigned(len(slots) - 1)
    for row in range(indicators.shape[0]):
        slot = unsigned(0)
        for feature in range(indicators.shape[1]):
            slot = (slot + unsigned(indicators[row, feature] + 1)) * unsigned(0x9E3779B97F4A7C15)
        slot = (slot >> unsigned(32)) & mask
        while slots[slot]:
            differences = 0
            for feature in range(indicators.shape[1]):
                differences |= indicators[row, feature] ^ patterns[slots[slot] - 1, feature]
            if not differences:
                break
            slot = (slot + unsigned(1)) & mask
        if not slots[slot]:
            for feature in range(indicators.shape[1]):
                patterns[n_patterns, feature] = indicators[row, feature]
            n_patterns += 1
            slots[slot] = n_patterns
        pattern_of[row] = slots[slot] - 1
    return n_patterns


@kernel(f"void({_MATRIX}, {_LINE}, float64[:, ::1])", may_reorder=True)
def add_products(dense: Floats, weights: Floats, gram: Floats) -> None:
    """Adds X' diag(weights) X, which BLAS is slow at where the columns are few."""
    weighted = np.empty(BLOCK_ROWS)
    for first in range(0, len(weights), len(weighted)):
        own = weights[first : first + len(weighted)]
        for column in range(len(dense)):
            line = dense[column, first:]
            for row in range(len(own)):
                weighted[row] = line[row] * own[row]
            for earlier in range(column + 1):
                line, total = dense[earlier, first:], 0.0
                for row in range(len(own)):
                    total += weighted[row] * line[row]
                gram[column, earlier] = gram[earlier, column] = gram[column, earlier] + total


@kernel(f"void({read_only('int32')}, {_MATRIX}, {_LINE}, float64[:, ::1], float64[::1])")
def weigh_by_pattern(pattern_of: Ints, dense: Floats, weights: Floats, out: Floats, totals: Floats) -> None:
    """`totals` gets the weights themselves."""
    for row in range(len(pattern_of)):
        pattern, weight = unsigned(pattern_of[row]), weights[row]
        totals[pattern] += weight
        for column in range(len(dense)):
            out[pattern, column] += dense[column, row] * weight


@kernel(f"void({read_only('int32')}, {_MATRIX}, float64[:, ::1])")
def add_by_pattern(pattern_of: Ints, values: Floats, out: Floats) -> None:
    for column in range(values.shape[1]):
        for row in range(len(pattern_of)):
            out[unsigned(pattern_of[row]), column] += values[row, column]


@kernel(f"void({_INDICATORS}, {_MATRIX}, float64[:, ::1])")
def add_by_indicator(indicators: Ints, values: Floats, out: Floats) -> None:
    """`out` has a first line for the reference levels."""
    for row in range(indicators.shape[0]):
        for column in range(values.shape[1]):
            value = values[row, column]
            for feature in range(indicators.shape[1]):
                out[unsigned(indicators[row, feature] + 1), column] += value


@kernel(f"void({_INDICATORS}, {_LINE}, float64[:, ::1])")
def count_pairs(indicators: Ints, weights: Floats, lower_triangle: Floats) -> None:
    """The triangle has a first line and column for the reference levels."""
    for row in range(indicators.shape[0]):
        weight = weights[row]
        for feature in range(indicators.shape[1]):
            term = unsigned(indicators[row, feature] + 1)
            for earlier in range(feature + 1):
                lower_triangle[term, unsigned(indicators[row, earlier] + 1)] += weight
