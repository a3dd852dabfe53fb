"""An axis: where each value lies between 0 and 1, and its ticks.

Only those places reach matplotlib, which overflows on huge numbers and takes tiny ranges for empty ones.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.reports.numbers import exact, moment
from foldwise.reports.text import shorten_all, width

# None is a gap.
Values = Sequence[float | None] | Floats

_MARGIN = 0.05
# The length of a horizontal axis.
_EMS = 25
_DAY = 86_400


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    ticks: dict[float, str]
    transform: Callable[[Floats], Floats] = np.asarray

    def __call__(self, values: Values) -> Floats:
        return (self.transform(np.asarray(values, dtype=float)) - self.low) / (self.high - self.low)

    def title(self, text: str) -> str:
        return f"{text} (log scale)" if self.transform is np.log10 else text

    def at(self, value: float) -> float:
        return float(self([value])[0])

    def has_room(self, ems: float) -> bool:
        """For its labels, side by side along this length."""
        return all(
            (self.at(right) - self.at(left)) * ems > (width(self.ticks[left]) + width(self.ticks[right])) / 2 + 0.3
            for left, right in pairwise(self.ticks)
        )

    def thinned(self, ems: float) -> "Scale":
        return self if self.has_room(ems) else replace(self, ticks=dict(list(self.ticks.items())[::2])).thinned(ems)


SHARES = Scale(-0.02, 1.02, {tick: exact(tick) for tick in (0, 0.2, 0.4, 0.6, 0.8, 1)})


def linear(*columns: Values, whole: bool = False) -> Scale:
    from matplotlib.ticker import MaxNLocator

    values = _finite(columns)
    power = max(math.floor(math.log10(np.abs(values).max() or 1)), -300) if not whole else 0
    low, high = _with_margins(values / 10.0**power)
    for bins in (6, 5, 4, 3, 2, 1):
        locator = MaxNLocator(bins, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
        places = [round(float(place), 14) for place in locator.tick_values(low, high) if low <= place <= high]
        found = (float(Decimal(repr(place)).scaleb(power)) for place in places)
        ticks = {tick: exact(tick) for tick in found if math.isfinite(tick)}
        scale = Scale(low, high, ticks, lambda values: values / 10.0**power)
        if scale.has_room(_EMS):
            break
    return scale


def logarithmic(*columns: Values) -> Scale:
    """Where all values are positive and the first column spans two powers of ten; else linear."""
    values = _finite(columns)
    if values.min() <= 0 or np.ptp(np.log10(_finite(columns[:1]).clip(values.min()))) < 2:
        return linear(values, whole=bool(np.all((values % 1 == 0) & (np.abs(values) < 1e6))))
    low, high = _with_margins(np.log10(values))
    powers = range(max(math.ceil(low), -323), min(math.floor(high), 308) + 1)
    ticks = [float(f"1e{power}") for power in powers[:: math.ceil(len(powers) / 4)]]
    return Scale(low, high, {tick: exact(tick) for tick in ticks}, np.log10)


def dates(seconds: Values) -> Scale:
    low, high = _with_margins(_finite([seconds]))
    step, shares = (_DAY, (0.15, 0.5, 0.85)) if high - low > 7 * _DAY else (1, (0.22, 0.78))
    ticks = [round((low + share * (high - low)) / step) * step for share in shares]
    return Scale(low, high, {tick: moment(tick) for tick in ticks if low <= tick <= high})


def named(names: Sequence[str]) -> Scale:
    """For the values 0, 1, 2, …. Of many, only some are labelled."""
    room = min(max(map(width, names)) + 1, 6)
    places = range(0, len(names), math.ceil(len(names) * room / _EMS))
    labels = shorten_all([names[place] for place in places], _EMS / len(places) - 0.4)
    return Scale(-0.5, len(names) - 0.5, dict(zip(places, labels, strict=True)))


def unlabelled(low: float, high: float) -> Scale:
    return Scale(low, high, {})


def _finite(columns: Sequence[Values]) -> Floats:
    values = np.concatenate([np.asarray(column, dtype=float) for column in columns])
    values = values[np.isfinite(values)]
    return values if len(values) else np.zeros(1)


def _with_margins(values: Floats) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    is_flat = high - low <= 1e-12 * max(abs(low), abs(high))
    margin = (abs(high) or 1) * _MARGIN if is_flat else (high - low) * _MARGIN
    return low - margin, high + margin
