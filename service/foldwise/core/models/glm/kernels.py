"""The loops of linear and logistic fits that array operations would do slowly, or not at all."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only, unsigned

_TABLE, _LINE, _INTS = read_only("float64", 2), read_only("float64"), read_only("int64")


@kernel(f"void({_TABLE}, {_LINE}, int64, float64[::1], float64[::1])")
def sweep(curvature: Floats, l1: Floats, times: int, point: Floats, gradient: Floats) -> None:
    """Minimises a quadratic plus l1·|point| along each coordinate in turn, and keeps its gradient up to date."""
    for _ in range(times):
        for index in range(len(point)):
            own = curvature[index, index]
            pull = own * point[index] - gradient[index]
            excess = abs(pull) - l1[index] * (1 + 1e-12)
            value = 0.0 if excess <= 0 or own <= 0 else (excess if pull > 0 else -excess) / own
            if value != point[index]:
                for other in range(len(point)):
                    gradient[other] += curvature[index, other] * (value - point[index])
                point[index] = value


@kernel(f"float64({_TABLE}, {_INTS}, {_LINE}, float64[:, ::1])")
def softmax_loss(log_odds: Floats, classes: Ints, mass: Floats, probabilities: Floats) -> float:
    """Fills in rows × classes from the log odds against the first. Returns the log loss, if given the rows' classes."""
    loss = part = 0.0
    for row in range(len(log_odds)):
        if log_odds.shape[1] == 1:
            odds = log_odds[row, 0]
            top, rest = max(odds, 0.0), np.exp(-abs(odds))
            likelier = unsigned(odds > 0)
            probabilities[row, likelier] = 1 / (1 + rest)
            probabilities[row, unsigned(1) - likelier] = rest / (1 + rest)
            total = 1 + rest if odds < np.inf else np.nan
        else:
            top = 0.0
            for label in range(log_odds.shape[1]):
                top = max(top, log_odds[row, label])
            probabilities[row, 0] = total = np.exp(-top)
            for label in range(log_odds.shape[1]):
                probabilities[row, label + 1] = np.exp(log_odds[row, label] - top)
                total += probabilities[row, label + 1]
            for label in range(probabilities.shape[1]):
                probabilities[row, label] /= total
        if len(classes):
            own = log_odds[row, unsigned(max(classes[row] - 1, 0))] if log_odds.shape[1] else 0.0
            part += mass[row] * (np.log(total) + (top - own * (classes[row] > 0)))
            # Summed in parts, since the last steps of a fit gain little more than its rounding.
            if row % 256 == 255:
                loss, part = loss + part, 0.0
    return loss + part


@kernel(f"void({_TABLE}, {_INTS}, {_LINE}, float64[:, ::1])")
def weigh_residuals(probabilities: Floats, classes: Ints, mass: Floats, out: Floats) -> None:
    for label in range(1, probabilities.shape[1]):
        for row in range(len(classes)):
            out[row, label - 1] = (probabilities[row, label] - (classes[row] == label)) * mass[row]


@kernel(f"void({_TABLE}, {_LINE}, {_INTS}, {_INTS}, {_TABLE}, {_LINE}, float64[:, ::1])")
def gather_shifted(
    cells: Floats, target: Floats, rows: Ints, ends: Ints, shifts: Floats, roots: Floats, out: Floats
) -> None:
    """Fills in [1 X y]' for these rows, each line less its shift and times the root of the row's weight.

    The rows are in parts, which stop at `ends` and each have their own `shifts`.
    """
    for place in range(len(rows)):
        out[0, place] = roots[place]
    for line in range(len(cells) + 1):
        values, own, start = cells[line] if line < len(cells) else target, out[line + 1], 0
        for part in range(len(ends)):
            shift = shifts[part, line]
            for place in range(start, ends[part]):
                at = unsigned(place)
                own[at] = (values[unsigned(rows[at])] - shift) * roots[at]
            start = ends[part]


@kernel(f"void({_TABLE}, int64, float64[:, ::1])")
def multiply_pairs(lines: Floats, n_rows: int, products: Floats) -> None:
    """Each line times itself and each earlier one, in the order of a lower triangle."""
    pair = 0
    for first in range(len(lines)):
        for second in range(first + 1):
            for row in range(n_rows):
                products[pair, row] = lines[first, row] * lines[second, row]
            pair += 1
