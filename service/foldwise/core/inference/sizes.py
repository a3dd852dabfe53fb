"""How many independent, equal observations some weighted rows are worth: Kish's effective size."""

import numpy as np

from foldwise.core.arrays import Floats, Ints, bin_sums, ratio
from foldwise.core.predictions import ClassPredictions, Predictions


def squared_mass(predictions: Predictions) -> Floats:
    """Over any set of independent rows, (Σ mass)² / Σ this is their effective size."""
    return predictions.mass * predictions.weights * predictions.overlap


def strata_of(predictions: Predictions) -> tuple[Ints, int]:
    """The classes or, for numbers, all rows as one."""
    if isinstance(predictions, ClassPredictions):
        return predictions.actual, predictions.n_classes
    return np.zeros(len(predictions), dtype=np.intp), 1


def effective_sizes(predictions: Predictions, strata: Ints, n_strata: int) -> Floats:
    """Of each stratum, counting groups where there are any. NaN for an empty one."""
    totals = bin_sums(strata, predictions.mass, n_strata)
    if predictions.groups is None:
        return ratio(totals**2, bin_sums(strata, squared_mass(predictions), n_strata))
    cells = predictions.groups.astype(np.int64) * n_strata + strata
    if (size := int(cells.max()) + 1) <= 4 * len(cells):
        used, sums = np.arange(size), bin_sums(cells, predictions.mass, size)
    else:
        used, places = np.unique(cells, return_inverse=True)
        sums = bin_sums(places, predictions.mass, len(used))
    return ratio(totals**2, bin_sums(used % n_strata, sums**2, n_strata))
