"""Breiman's one-standard-error rule."""

from collections.abc import Mapping
from typing import TypeVar

from foldwise.core.arrays import ROUNDING

Key = TypeVar("Key")


def simplest_within(losses: Mapping[Key, float], parameters: Mapping[Key, float], standard_error: float) -> Key:
    """Of equally simple ones, the better; then the first."""
    least = min(losses.values())
    near = (key for key, loss in losses.items() if loss <= least + standard_error + ROUNDING * abs(least))
    return min(near, key=lambda key: (round(parameters[key], 6), losses[key]))
