"""What an interval and a paired test come to."""

import math
from dataclasses import dataclass
from functools import lru_cache

from scipy import special

from foldwise.core.arrays import ROUNDING

# The method of a difference that is known to be zero, because both candidates are one model.
IDENTICAL = "identical_predictions"


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float
    method: str
    standard_error: float | None = None

    def widened(self, other: "Bounds | None") -> "Bounds":
        """The least interval that holds both, named for the methods that gave its ends."""
        if other is None or (self.lower <= other.lower and other.upper <= self.upper):
            return self
        lower, upper = min(self.lower, other.lower), max(self.upper, other.upper)
        return Bounds(lower, upper, f"{self.method}+{other.method}")

    def settled(self, value: float, limits: tuple[float | None, float | None]) -> "Bounds | None":
        """Holding its value and within its limits. None if that leaves a point, which would claim certainty."""
        if self.method == IDENTICAL:
            return self
        lowest, highest = -math.inf if limits[0] is None else limits[0], math.inf if limits[1] is None else limits[1]
        lower = float(min(max(min(self.lower, value), lowest), highest))
        upper = float(min(max(self.upper, value, lowest), highest))
        if not math.isfinite(self.upper - self.lower) or upper - lower <= ROUNDING * abs(value):
            return None
        return Bounds(lower, upper, self.method, self.standard_error)


@dataclass(frozen=True)
class Difference:
    """Of a - b. The p-value is two-sided."""

    bounds: Bounds | None
    test: str
    statistic: float | None
    p_value: float | None


@lru_cache(maxsize=16)
def normal_reach(confidence: float) -> float:
    return float(special.ndtri((1 + confidence) / 2))
