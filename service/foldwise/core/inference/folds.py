"""Means over folds, with Nadeau and Bengio's correction for the training rows that folds share."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise.core.arrays import weighted_mean


@dataclass(frozen=True)
class FoldMean:
    """Over the folds that have a value. `variance` is of one fold's value, and needs two of them."""

    mean: float
    variance: float | None
    n_defined: int

    @classmethod
    @np.errstate(over="ignore")
    def of(cls, values: Sequence[float | None]) -> "FoldMean | None":
        defined = np.array([value for value in values if value is not None])
        if not len(defined):
            return None
        mean = weighted_mean(defined, np.ones(len(defined)))
        variance = float(np.square(defined - mean).sum() / max(len(defined) - 1, 1))
        return cls(mean, variance if len(defined) > 1 and np.isfinite(variance) else None, len(defined))

    def standard_error(self, test_to_train: float) -> float | None:
        if self.variance is None:
            return None
        return float(np.sqrt(self.variance * (1 / self.n_defined + test_to_train)))

    def interval(self, test_to_train: float, confidence: float) -> tuple[float, float] | None:
        """None where the folds all agree: a spread of zero says nothing of how far off they may all be."""
        error = self.standard_error(test_to_train)
        if not error:
            return None
        reach = float(special.stdtrit(self.n_defined - 1, (1 + confidence) / 2)) * error
        return self.mean - reach, self.mean + reach
