"""Finds where a function of one number is zero."""

from collections.abc import Callable
from typing import Any

from scipy import optimize


def find_root(function: Callable[[float], float], low: float, high: float, **options: Any) -> float:
    """scipy puts its function in a reference cycle, which would keep every array that a closure holds."""
    return float(optimize.brentq(lambda x, own: own(x), low, high, args=(function,), **options))
