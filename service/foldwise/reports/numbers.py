"""Numbers for reading: as short as they can be without saying something else."""

import math
from collections.abc import Iterable
from datetime import datetime, timedelta
from decimal import Decimal

from foldwise.schemas.reports import Estimate

NO_VALUE = "—"
# What differs only beyond this many digits is rounding noise.
_MOST_DIGITS = 13
# A score that is nearly perfect must not read as perfect.
_LANDMARKS = (1.0, -1.0)


def numbers(*values: float | None, apart_from: Iterable[float | None] = (), digits: int = 3) -> list[str]:
    """With enough digits that those which differ read differently, from each other and from `apart_from`."""
    known = [value for value in (*values, *apart_from, *_LANDMARKS) if value is not None]

    def n_distinct(digits: int) -> int:
        return len({Decimal(_rounded(value, digits).replace(",", "")) for value in known})

    wanted = n_distinct(_MOST_DIGITS)
    enough = next(each for each in range(digits, _MOST_DIGITS + 1) if n_distinct(each) >= wanted)
    return [NO_VALUE if value is None else _rounded(value, enough) for value in values]


def number(value: float | None, digits: int = 3) -> str:
    return numbers(value, digits=digits)[0]


def exact(value: float) -> str:
    """For what a reader may copy or compare with: a parameter, a bound, a threshold."""
    if value and not 1e-5 <= abs(value) < 1e15:
        return _tidy_exponent(f"{Decimal(f'{value:.15g}').normalize():e}")
    return f"{Decimal(f'{value + 0.0:.15g}'):,f}"


def percent(share: float) -> str:
    """Never 0% or 100% unless it is."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{100 * share:.1f}".removesuffix(".0") + "%"


def p_value(value: float | None) -> str:
    if value is not None and value < 1e-4:
        return "<0.0001"
    return numbers(value, apart_from=(0.1, 0.05, 0.01, 0.001), digits=2)[0]


def estimate_beside(estimate: Estimate, *others: float | None, apart_from: Iterable[float | None] = ()) -> list[str]:
    """The value, the interval, then each of the others."""
    ends = (estimate.interval.lower, estimate.interval.upper) if estimate.interval else (None, None)
    value, lower, upper, *rest = numbers(estimate.value, *ends, *others, apart_from=apart_from)
    return [value, f"{lower} to {upper}" if estimate.interval else NO_VALUE, *rest]


def moment(seconds: float) -> str:
    """Of seconds since 1970, which is how models see dates."""
    try:
        time = datetime(1970, 1, 1) + timedelta(seconds=seconds)
    except OverflowError:
        return exact(seconds)
    return time.isoformat(" ").removesuffix(" 00:00:00")


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{number(1000 * seconds, digits=2)} ms"
    return f"{number(seconds, digits=2)} s" if seconds < 120 else f"{number(seconds / 60, digits=2)} min"


def _rounded(value: float, digits: int) -> str:
    if value and not 1e-4 <= abs(value) < 1e12:
        return _tidy_exponent(f"{value:.{digits - 1}e}")
    if float(value).is_integer():
        return f"{int(value):,}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def _tidy_exponent(text: str) -> str:
    mantissa, _, exponent = text.partition("e")
    return f"{mantissa}e{int(exponent)}" if exponent else text
