"""The terms of one numeric feature: itself and its powers, each standardised."""

from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, weighted_mean

# A scale is divided by, so its reciprocal must be finite.
SMALLEST_SCALE = 1e-300


@dataclass(frozen=True)
class Form:
    """Which terms a linear predictor has.

    Powers about the mean span the same curves as plain ones and keep far more digits. But a penalty on them
    would be another penalty, and they need an intercept.
    """

    degree: int = 1
    intercept: bool = True
    plain_powers: bool = False


def _moments(values: Floats, mass: Floats, total: float) -> tuple[float, float]:
    """The mean and the deviation; for a constant, any scale that suits it."""
    # Dividing by a power of two is exact, and keeps sums and squares within range.
    exponent = np.frexp(np.abs(values).max())[1]
    values = np.ldexp(values, -exponent)
    mean = weighted_mean(values, mass)
    deviation = np.sqrt(np.sum(np.square(values - mean) * mass) / total) or abs(mean) or 1.0
    return float(np.ldexp(mean, exponent)), max(float(np.ldexp(deviation, exponent)), SMALLEST_SCALE)


def _rescale(values: Floats, origin: float, unit: float) -> Floats:
    return (values / 2 - origin / 2) / unit * 2


@dataclass(frozen=True)
class Powers:
    """From the square up, each term is (((x - origin) / unit)ᵏ - shift) / scale."""

    origin: float
    unit: float
    shifts: list[float]
    scales: list[float]

    @classmethod
    def learn(cls, values: Floats, mass: Floats, origin: float, form: Form) -> "Powers":
        unit = max(float(np.abs(values / 2 - origin / 2).max()), SMALLEST_SCALE)
        base = _rescale(values, origin, unit)
        moments = [_moments(base**power, mass, mass.sum()) for power in range(2, form.degree + 1)]
        return cls(origin, unit, [mean * form.intercept for mean, _ in moments], [scale for _, scale in moments])

    def columns(self, values: Floats) -> list[Floats]:
        base = _rescale(values, self.origin, self.unit)
        return [(base**power - shift) / scale for power, shift, scale in self._each()]

    def offsets(self) -> list[float]:
        return [(abs(shift) + power * abs(self.origin) / self.unit) / scale for power, shift, scale in self._each()]

    @np.errstate(all="ignore")
    def expand(self, matrix: Floats) -> None:
        """Fills in, for each term, its coefficients of 1, x, x², …"""
        start, step = np.float64(-self.origin / self.unit), np.float64(1 / self.unit)
        for power, shift, scale in self._each():
            for lower in range(power + 1):
                matrix[lower, power - 1] = comb(power, lower) * start ** (power - lower) * step**lower / scale
            matrix[0, power - 1] -= shift / scale

    def _each(self) -> list[tuple[int, float, float]]:
        return [(power, *pair) for power, pair in enumerate(zip(self.shifts, self.scales, strict=True), start=2)]


@dataclass(frozen=True)
class NumberEncoding:
    """A missing cell takes the mean."""

    name: str
    mean: float
    scale: float
    is_centred: bool = True
    powers: Powers | None = None

    @classmethod
    def learn(cls, name: str, values: Floats, mass: Floats, form: Form) -> "NumberEncoding":
        known = ~np.isnan(values)
        mean, scale = _moments(values[known], mass[known], mass.sum()) if known.any() else (0.0, 1.0)
        origin = 0.0 if form.plain_powers or not form.intercept else mean
        powers = Powers.learn(np.where(known, values, mean), mass, origin, form) if form.degree > 1 else None
        return cls(name, mean, scale, form.intercept, powers)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "NumberEncoding":
        return cls(**{**state, "powers": state.get("powers") and Powers(**state["powers"])})

    @property
    def terms(self) -> list[str]:
        degree = 1 + (len(self.powers.scales) if self.powers else 0)
        return [self.name, *(f"{self.name}^{power}" for power in range(2, degree + 1))]

    @property
    def _shift(self) -> float:
        return self.mean * self.is_centred

    def columns(self, values: Floats) -> list[Floats]:
        values = np.where(np.isnan(values), self.mean, values)
        return [_rescale(values, self._shift, self.scale), *(self.powers.columns(values) if self.powers else ())]

    def offsets(self) -> list[float]:
        return [abs(self._shift) / self.scale, *(self.powers.offsets() if self.powers else ())]

    def expansion(self) -> Floats:
        """Each term, as a column of its coefficients of 1, x, x², …"""
        matrix = np.zeros((len(self.terms) + 1, len(self.terms)))
        matrix[:2, 0] = -self._shift / self.scale, 1 / self.scale
        if self.powers:
            self.powers.expand(matrix)
        return matrix
