"""The products of a `Design` that BLAS cannot do."""

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only

_INDICATORS, _MATRIX = read_only("int32", 2), read_only("float64", 2)


@kernel(f"void({_MATRIX}, {read_only('int64')}, {_INDICATORS}, {_MATRIX}, float64[:, ::1])")
def multiply(dense: Floats, dense_terms: Ints, indicators: Ints, coefficients: Floats, out: Floats) -> None:
    # One order of summing, so a row's prediction has the same bits in any batch.
    for row in range(dense.shape[0]):
        for output in range(coefficients.shape[1]):
            total = 0.0
            for column in range(dense.shape[1]):
                total += dense[row, column] * coefficients[dense_terms[column], output]
            for feature in range(indicators.shape[1]):
                if indicators[row, feature] >= 0:
                    total += coefficients[indicators[row, feature], output]
            out[row, output] = total


@kernel(f"void({_INDICATORS}, {_MATRIX}, float64[:, ::1])")
def add_by_indicator(indicators: Ints, values: Floats, out: Floats) -> None:
    for row in range(indicators.shape[0]):
        for feature in range(indicators.shape[1]):
            term = indicators[row, feature]
            if term >= 0:
                for column in range(values.shape[1]):
                    out[term, column] += values[row, column]


@kernel(f"void({_INDICATORS}, {read_only('float64')}, float64[:, ::1])")
def count_pairs(indicators: Ints, weights: Floats, lower_triangle: Floats) -> None:
    for row in range(indicators.shape[0]):
        for feature in range(indicators.shape[1]):
            term = indicators[row, feature]
            if term >= 0:
                for earlier in range(feature + 1):
                    if indicators[row, earlier] >= 0:
                        lower_triangle[term, indicators[row, earlier]] += weights[row]
