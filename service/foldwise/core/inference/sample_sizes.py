"""Sample sizes for a two-sided t test or a t interval, from the standard deviation of one unit.

With `df`, the degrees of freedom do not grow with the sample, as for a mean over a fixed number of folds.
Sizes are not rounded, and may be infinite.
"""

from scipy import special


def quantile(level: float, df: int | None) -> float:
    return float(special.ndtri(level) if df is None else special.stdtrit(df, level))


def size_for_difference(sd: float, difference: float, confidence: float, power: float, df: int | None) -> float:
    critical = quantile((1 + confidence) / 2, df)
    if df is None:
        # The last term is Guenther's correction of the normal formula for the t test.
        root = (critical + quantile(power, None)) * sd / difference
        return root * root + critical**2 / 2
    root = float(special.nctdtrinc(df, 1 - power, critical)) * sd / difference
    return root * root


def size_for_half_width(sd: float, half_width: float, confidence: float, df: int | None) -> float:
    critical = quantile((1 + confidence) / 2, df)
    root = critical * sd / half_width
    # The last term is the first of the expansion of t's quantile around the normal's.
    return root * root + (0 if df else (critical**2 + 1) / 2)
