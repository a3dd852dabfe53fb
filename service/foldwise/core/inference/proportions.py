"""Intervals and tests for shares of rows."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise.core.arrays import Flags, Floats
from foldwise.core.inference.bounds import Bounds, Difference, normal_reach

WILSON = "wilson"


@np.errstate(all="ignore")
def wilson(share: ArrayLike, size: ArrayLike, confidence: float) -> tuple[Floats, Floats]:
    p, pull = np.asarray(share), normal_reach(confidence) ** 2 / np.asarray(size)
    centre, reach = p + pull / 2, np.sqrt(pull * p * (1 - p) + pull**2 / 4)
    lower, upper = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return np.minimum(np.maximum(lower, 0), p), np.minimum(np.maximum(upper, p), 1)


def mcnemar(a_hits: Flags, b_hits: Flags, confidence: float) -> Difference:
    """The exact test, with Bonett and Price's interval. The statistic is the rows that only a hits."""
    only_a, only_b = int(np.count_nonzero(a_hits & ~b_hits)), int(np.count_nonzero(b_hits & ~a_hits))
    p_value = min(1.0, 2 * float(special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))
    size = len(a_hits) + 2
    centre, discordant = (only_a - only_b) / size, (only_a + only_b + 2) / size
    reach = normal_reach(confidence) * float(np.sqrt((discordant - centre**2) / size))
    lower, upper = centre - reach, centre + reach
    if p_value > 1 - confidence:
        # The verdict goes by the interval, and must not claim a difference that the exact test does not find.
        lower, upper = min(lower, 0), max(upper, 0)
    return Difference(Bounds(lower, upper, "bonett_price"), "mcnemar_exact", only_a, p_value)
