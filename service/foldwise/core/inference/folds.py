"""Means over folds, with Nadeau and Bengio's correction for the training rows that folds share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise.core.arrays import weighted_mean
from foldwise.core.inference.bounds import Bounds, Difference

CORRECTED_T = "corrected_resampled_t"


@dataclass(frozen=True)
class FoldMean:
    """Over the folds that have a value. `variance` is of one fold's value, and needs two of them."""

    mean: float
    variance: float | None
    n_defined: int

    @classmethod
    @np.errstate(over="ignore", invalid="ignore")
    def of(cls, values: Sequence[float | None], scale: float = 0) -> "FoldMean | None":
        """`scale` is the size of the numbers that the values are differences of, if they are."""
        defined = np.array([value for value in values if value is not None])
        if not len(defined):
            return None
        mean = weighted_mean(defined, np.ones(len(defined)))
        variance = float(np.square(defined - mean).sum() / max(len(defined) - 1, 1))
        if np.ptp(defined) <= 1e-14 * max(scale, abs(mean)):
            variance = 0.0
        return cls(mean, variance if len(defined) > 1 and np.isfinite(variance) else None, len(defined))

    def standard_error(self, test_to_train: float) -> float | None:
        if self.variance is None:
            return None
        return float(np.sqrt(self.variance * (1 / self.n_defined + test_to_train)))

    def interval(self, test_to_train: float, confidence: float) -> Bounds | None:
        """None where the folds all agree: a spread of zero says nothing of how far off they may all be."""
        error = self.standard_error(test_to_train)
        if not error:
            return None
        reach = float(special.stdtrit(self.n_defined - 1, (1 + confidence) / 2)) * error
        return Bounds(self.mean - reach, self.mean + reach, CORRECTED_T, error)


def compare_folds(
    a: Sequence[float | None], b: Sequence[float | None], test_to_train: float, confidence: float
) -> tuple[FoldMean, Difference] | None:
    """Over the folds where both have a value, if there are any."""
    both = [(x, y) for x, y in zip(a, b, strict=True) if x is not None and y is not None]
    mean = FoldMean.of([x - y for x, y in both], scale=float(np.abs(both).max(initial=0)))
    if mean is None:
        return None
    error = mean.standard_error(test_to_train)
    if not error:
        p_value = 1.0 if error == 0 and mean.mean == 0 else None
        return mean, Difference(None, CORRECTED_T, None, p_value)
    statistic = mean.mean / error
    p_value = float(2 * special.stdtr(mean.n_defined - 1, -abs(statistic)))
    return mean, Difference(mean.interval(test_to_train, confidence), CORRECTED_T, statistic, p_value)
