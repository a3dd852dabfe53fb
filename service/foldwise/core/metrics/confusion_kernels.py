"""Every statistic of a confusion matrix in one call, since numpy's own cost a call dwarfs the arithmetic."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

# What each class has. The last three rates also have averages.
TP, FP, FN, TN, SUPPORT, SPECIFICITY, FPR, FNR, NPV, PRECISION, RECALL, F1 = range(12)
N_BY_CLASS, N_AVERAGED = 12, 3
# What the matrix has. MACRO and WEIGHTED each start the three averages. GAPS counts the rates left out of those.
TOTAL, ACCURACY, ERROR, KAPPA, CHANCE, MCC, GAPS, MACRO = range(8)
WEIGHTED = MACRO + N_AVERAGED
N_OVERALL = WEIGHTED + N_AVERAGED

_CODES = read_only("int64")


@kernel(f"void({_CODES}, {_CODES}, {read_only('float64')}, float64[:, ::1])")
def count_cells(actual: Ints, predicted: Ints, mass: Floats, matrix: Floats) -> None:
    for row in range(len(actual)):
        matrix[unsigned(actual[row]), unsigned(predicted[row])] += mass[row]


@kernel_part
def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator != 0 else np.nan


@kernel_part
def _count_true_negatives(table: Floats, lane: int) -> None:
    """From both margins, each a sum over the other classes, so that it is exactly zero wherever it should be."""
    n_classes = table.shape[2]
    actual = predicted = 0.0
    for label in range(n_classes):
        # Two lines that are filled in later hold the sums over the earlier classes meanwhile.
        table[FPR, lane, label], table[FNR, lane, label] = actual, predicted
        actual += table[TP, lane, label] + table[FN, lane, label]
        predicted += table[TP, lane, label] + table[FP, lane, label]
    actual = predicted = 0.0
    for label in range(n_classes - 1, -1, -1):
        tp, fp, fn = table[TP, lane, label], table[FP, lane, label], table[FN, lane, label]
        by_actual, by_predicted = table[FPR, lane, label] + actual - fp, table[FNR, lane, label] + predicted - fn
        table[TN, lane, label] = max(min(by_actual, by_predicted), 0.0)
        actual += tp + fn
        predicted += tp + fp


@kernel_part
def _average(table: Floats, lane: int, rate: int, overall: Floats) -> None:
    plain = weighted = n_counted = weight = 0.0
    for label in range(table.shape[2]):
        value, support = table[PRECISION + rate, lane, label], table[SUPPORT, lane, label]
        if np.isnan(value):
            overall[GAPS, lane] += 1
        else:
            plain, n_counted = plain + value, n_counted + 1
            weighted, weight = weighted + value * support, weight + support
    overall[MACRO + rate, lane], overall[WEIGHTED + rate, lane] = _ratio(plain, n_counted), _ratio(weighted, weight)


@kernel(f"void({read_only('float64', 2)}, {_CODES}, {_CODES}, float64[:, :, ::1], float64[:, ::1])")
def read_confusion(cells: Floats, actual: Ints, predicted: Ints, table: Floats, overall: Floats) -> None:
    """`cells` is cells × weightings. Fills zeros: `table` × weightings × classes, and `overall` × weightings."""
    for cell in range(len(cells)):
        for lane in range(cells.shape[1]):
            if actual[cell] == predicted[cell]:
                table[TP, lane, actual[cell]] += cells[cell, lane]
            else:
                table[FN, lane, actual[cell]] += cells[cell, lane]
                table[FP, lane, predicted[cell]] += cells[cell, lane]
    for lane in range(cells.shape[1]):
        _count_true_negatives(table, lane)
        total = right = wrong = covariance = agreement = disagreement = actual_spread = predicted_spread = 0.0
        for label in range(table.shape[2]):
            tp, fp = table[TP, lane, label], table[FP, lane, label]
            fn, tn = table[FN, lane, label], table[TN, lane, label]
            table[SUPPORT, lane, label] = support = tp + fn
            table[PRECISION, lane, label] = _ratio(tp, tp + fp)
            table[RECALL, lane, label] = _ratio(tp, tp + fn)
            table[F1, lane, label] = _ratio(2 * tp, 2 * tp + (fp + fn))
            table[SPECIFICITY, lane, label] = _ratio(tn, tn + fp)
            table[FPR, lane, label] = _ratio(fp, fp + tn)
            table[FNR, lane, label] = _ratio(fn, fn + tp)
            table[NPV, lane, label] = _ratio(tn, tn + fn)
            total, right, wrong = total + support, right + tp, wrong + fn
            covariance += tp * tn - fp * fn
            agreement += support * (tp + fp)
            disagreement += support * (tn + fn)
            actual_spread += support * (tn + fp)
            predicted_spread += (tp + fp) * (tn + fn)
        overall[TOTAL, lane] = total
        overall[ACCURACY, lane], overall[ERROR, lane] = _ratio(right, total), _ratio(wrong, total)
        overall[KAPPA, lane], overall[CHANCE, lane] = _ratio(covariance, disagreement), _ratio(agreement, total**2)
        overall[MCC, lane] = _ratio(covariance, np.sqrt(actual_spread * predicted_spread))
        for rate in range(N_AVERAGED):
            _average(table, lane, rate, overall)
