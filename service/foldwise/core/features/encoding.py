"""Turns features into the terms of a linear predictor, by what the training rows show."""

from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints, weighted_mean
from foldwise.core.features.design import Design
from foldwise.core.features.notices import UNSEEN, warn_of_imputed, warn_of_unseen
from foldwise.core.labels import MISSING, Categories
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice
from foldwise.wording import quote_all

# Beyond this many levels the rarest share one term, which bounds the memory of a fit.
MAX_LEVELS = 500
# A scale is divided by, so its reciprocal must be finite.
SMALLEST_SCALE = 1e-300


@dataclass(frozen=True)
class NumberEncoding:
    """One standardised term. A missing cell takes the mean."""

    name: str
    mean: float
    scale: float

    @classmethod
    def learn(cls, name: str, values: Floats, mass: Floats) -> "NumberEncoding":
        known = ~np.isnan(values)
        if not known.any():
            return cls(name, 0.0, 1.0)
        # Dividing by a power of two is exact, and keeps sums and squares within range.
        exponent = np.frexp(np.abs(values[known]).max())[1]
        values, known_mass = np.ldexp(values[known], -exponent), mass[known]
        mean = weighted_mean(values, known_mass)
        deviation = np.sqrt(np.sum(np.square(values - mean) * known_mass) / mass.sum())
        scale = max(float(np.ldexp(deviation, exponent)), SMALLEST_SCALE) if deviation else 1.0
        return cls(name, float(np.ldexp(mean, exponent)), scale)

    @property
    def terms(self) -> list[str]:
        return [self.name]

    def standardise(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), 0, (values / 2 - self.mean / 2) / self.scale * 2)


@dataclass(frozen=True)
class CategoryEncoding:
    """One slot a level, then one for the pooled levels and one for missing cells where there are any.

    Each slot but the first, which is the reference, is a term of zeros and ones.
    """

    name: str
    levels: list[str]
    pooled: list[str]
    has_missing: bool
    shares: list[float]

    @classmethod
    def learn(cls, name: str, column: Categories, sample: Sample) -> "CategoryEncoding":
        weights = np.bincount(column.codes[sample.rows] + 1, sample.mass, len(column.levels) + 1)
        missing, weights = weights[0], weights[1:]
        by_weight = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)]
        kept, pooled = np.sort(by_weight[:MAX_LEVELS]), np.sort(by_weight[MAX_LEVELS:])
        slots = [*weights[kept], *(extra for extra in (weights[pooled].sum(), missing) if extra > 0)]
        return cls(
            name,
            levels=[column.levels[code] for code in kept],
            pooled=[column.levels[code] for code in pooled],
            has_missing=bool(missing > 0),
            shares=(np.array(slots) / sample.mass.sum()).tolist(),
        )

    @property
    def terms(self) -> list[str]:
        slots = [*self.levels, *["(other)"] * bool(self.pooled), *["(missing)"] * self.has_missing]
        return [f"{self.name}={slot}" for slot in slots[1:]]

    def slots(self, column: Categories) -> Ints:
        """The slot of each of the column's codes; negative where training had none."""
        slots = np.minimum(column.positions_in([*self.levels, *self.pooled], UNSEEN), len(self.levels))
        if self.has_missing:
            slots[MISSING] = len(self.shares) - 1
        return slots


@dataclass(frozen=True)
class Encoding:
    """The intercept, then each feature's terms in the features' order."""

    features: list[NumberEncoding | CategoryEncoding]

    @classmethod
    def learn(cls, sample: Sample) -> "Encoding":
        return cls(
            [
                CategoryEncoding.learn(name, column, sample)
                if isinstance(column, Categories)
                else NumberEncoding.learn(name, column[sample.rows], sample.mass)
                for name, column in sample.table.features.items()
            ]
        )

    @cached_property
    def terms(self) -> list[str]:
        return ["(intercept)", *(term for feature in self.features for term in feature.terms)]

    @cached_property
    def _starts(self) -> list[int]:
        return list(accumulate((len(feature.terms) for feature in self.features), initial=1))[:-1]

    @cached_property
    def _numbers(self) -> list[tuple[int, NumberEncoding]]:
        return [(at, f) for at, f in zip(self._starts, self.features, strict=True) if isinstance(f, NumberEncoding)]

    @cached_property
    def _categories(self) -> list[tuple[int, CategoryEncoding]]:
        return [(at, f) for at, f in zip(self._starts, self.features, strict=True) if isinstance(f, CategoryEncoding)]

    def design(self, features: Features, rows: Ints) -> Design:
        n_terms = len(self.terms)
        dense = np.ones((len(rows), 1 + len(self._numbers)))
        for index, (_, number) in enumerate(self._numbers, start=1):
            values = features[number.name]
            assert not isinstance(values, Categories)
            dense[:, index] = number.standardise(values[rows])
        indicators = np.empty((len(rows), len(self._categories)), dtype=np.int32)
        for index, (start, category) in enumerate(self._categories):
            column = features[category.name]
            assert isinstance(column, Categories)
            slots = category.slots(column)
            terms = np.select([slots > 0, slots == 0], [start + slots - 1, -1], n_terms + index)
            indicators[:, index] = terms[column.codes[rows]]
        dense_terms = np.array([0, *(start for start, _ in self._numbers)], dtype=np.int64)
        return Design(n_terms, dense, dense_terms, indicators)

    def linear_predictor(self, features: Features, rows: Ints, coefficients: Floats) -> Floats:
        """Rows × outputs, for terms × outputs. A level with no slot gets its column's mean effect."""
        mean_effects = [
            np.einsum("t,to->o", category.shares[1:], coefficients[start : start + len(category.shares) - 1])
            for start, category in self._categories
        ]
        return self.design(features, rows).times(np.vstack([coefficients, *mean_effects]))

    def variances(self) -> Floats:
        """Of each term over the training rows: what a penalty on standardised columns weighs it by."""
        variances = np.ones(len(self.terms))
        variances[0] = 0
        for start, category in self._categories:
            shares = np.array(category.shares[1:])
            variances[start : start + len(shares)] = shares * (1 - shares)
        return variances

    def offsets(self) -> Floats:
        """How many of its own deviations each term was moved by: the digits that its values had spent."""
        return np.asarray(np.abs(self.to_data_units()[0] - np.eye(1, len(self.terms))[0]))

    def to_data_units(self) -> Floats:
        """The matrix that turns coefficients of the standardised terms into those of the data's own."""
        matrix = np.eye(len(self.terms))
        for start, number in self._numbers:
            matrix[start, start] = 1 / number.scale
            matrix[0, start] = -number.mean / number.scale
        return matrix

    def warn_of_pooling(self) -> list[Notice]:
        names = [category.name for _, category in self._categories if category.pooled]
        if not names:
            return []
        message = (
            f"Only the {MAX_LEVELS} commonest levels of {quote_all(names)} have a term each; the rest share "
            "`(other)`. If such a column names rows rather than describes them, `exclude` it."
        )
        return [Notice("levels_pooled", message)]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        known = {category.name: [*category.levels, *category.pooled] for _, category in self._categories}
        imputed = [f.name for f in self.features if isinstance(f, NumberEncoding) or not f.has_missing]
        return [
            *warn_of_imputed(imputed, features, rows, "They were given their column's training mean."),
            *warn_of_unseen(known, features, rows, "They were given their column's mean effect."),
        ]

    def to_state(self) -> list[dict[str, Any]]:
        return [asdict(feature) for feature in self.features]

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> "Encoding":
        return cls([CategoryEncoding(**part) if "levels" in part else NumberEncoding(**part) for part in state])
