"""The loops of linear and logistic fits that array operations would do slowly, or not at all."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

_TABLE, _LINE, _INTS = read_only("float64", 2), read_only("float64"), read_only("int64")
# The log loss is summed in parts, since the last steps of a fit gain little more than its rounding.
PART_ROWS = 256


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


@kernel_part
def _softmax_of_two(log_odds: Floats, probabilities: Floats, totals: Floats, tops: Floats) -> None:
    """A row's top is its largest log odds, and its total the sum of its odds against that class."""
    for row in range(len(log_odds)):
        totals[row] = np.exp(-abs(log_odds[row]))
    for row in range(len(log_odds)):
        odds, rest = log_odds[row], totals[row]
        likelier = 1 / (1 + rest)
        other = rest * likelier
        probabilities[2 * row] = other if odds > 0 else likelier
        probabilities[2 * row + 1] = likelier if odds > 0 else other
    for row in range(len(log_odds)):
        odds = log_odds[row]
        totals[row], tops[row] = 1 + totals[row] if odds < np.inf else np.nan, odds if odds > 0 else 0.0


@kernel_part
def _softmax_of_many(log_odds: Floats, probabilities: Floats, totals: Floats, tops: Floats) -> None:
    for row in range(len(log_odds)):
        top = 0.0
        for label in range(log_odds.shape[1]):
            top = max(top, log_odds[row, label])
        probabilities[row, 0] = total = np.exp(-top)
        for label in range(log_odds.shape[1]):
            probabilities[row, label + 1] = np.exp(log_odds[row, label] - top)
            total += probabilities[row, label + 1]
        for label in range(probabilities.shape[1]):
            probabilities[row, label] /= total
        totals[row], tops[row] = total, top


@kernel_part
def _sum_losses(log_odds: Floats, classes: Ints, mass: Floats, totals: Floats, tops: Floats) -> float:
    """Rows of equal mass in a run share one logarithm, of their totals' product."""
    if log_odds.shape[1] == 1:
        for row in range(len(classes)):
            tops[row] -= log_odds[row, 0] * classes[row]
    else:
        for row in range(len(classes)):
            tops[row] -= log_odds[row, unsigned(classes[row] - 1)] if classes[row] else 0.0
    loss, product = 0.0, 1.0
    for row in range(len(classes)):
        loss, product = loss + mass[row] * tops[row], product * totals[row]
        if row + 1 == len(classes) or mass[unsigned(row + 1)] != mass[row] or product > 1e100:
            loss, product = loss + mass[row] * np.log(product), 1.0
    return loss


@kernel(f"float64({_TABLE}, {_INTS}, {_LINE}, float64[:, ::1])")
def softmax_loss(log_odds: Floats, classes: Ints, mass: Floats, probabilities: Floats) -> float:
    """Fills in rows × classes from the log odds against the first. Returns the log loss, if given the rows' classes."""
    loss = 0.0
    totals, tops = np.empty(PART_ROWS), np.empty(PART_ROWS)
    for first in range(0, len(log_odds), PART_ROWS):
        part = slice(first, first + PART_ROWS)
        if log_odds.shape[1] == 1:
            _softmax_of_two(log_odds[part].ravel(), probabilities[part].ravel(), totals, tops)
        else:
            _softmax_of_many(log_odds[part], probabilities[part], totals, tops)
        if len(classes):
            loss += _sum_losses(log_odds[part], classes[part], mass[part], totals, tops)
    return loss


@kernel(f"void({_TABLE}, {_INTS}, {_LINE}, float64[:, ::1])")
def weigh_residuals(probabilities: Floats, classes: Ints, mass: Floats, out: Floats) -> None:
    if probabilities.shape[1] == 2:
        # With strides that the compiler knows, it uses vector instructions.
        pairs, line = probabilities.ravel(), out.ravel()
        for row in range(len(classes)):
            line[row] = (pairs[2 * row + 1] - (1.0 if classes[row] == 1 else 0.0)) * mass[row]
        return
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
