"""Turns features into the terms of a linear predictor, by what the training rows show."""

from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints, as_ints
from foldwise.core.features.design import Design
from foldwise.core.features.design_kernels import look_up, standardise, weigh_codes
from foldwise.core.features.notices import UNSEEN, warn_of_imputed, warn_of_unseen
from foldwise.core.features.numbers import Form, NumberEncoding
from foldwise.core.labels import MISSING, Categories
from foldwise.core.lazy import cached_property
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice
from foldwise.wording import quote_all

# Beyond this many levels the rarest share one term, which bounds the memory of a fit.
MAX_LEVELS = 500
# Predictions are made for about this many cells at a time.
PREDICTED_CELLS = 1_000_000


@dataclass(frozen=True)
class CategoryEncoding:
    """One slot a level, then one for the pooled levels and one for missing cells where there are any.

    Each slot is a term of zeros and ones, but for the first where that is the reference.
    """

    name: str
    levels: list[str]
    pooled: list[str]
    has_missing: bool
    shares: list[float]
    has_reference: bool = True

    @classmethod
    def learn(cls, name: str, column: Categories, sample: Sample, has_reference: bool) -> "CategoryEncoding":
        weights = np.zeros(len(column.levels) + 1)
        weigh_codes(as_ints(column.codes), sample.rows, sample.mass, weights)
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
            has_reference=has_reference,
        )

    @property
    def terms(self) -> list[str]:
        slots = [*self.levels, *["(other)"] * bool(self.pooled), *["(missing)"] * self.has_missing]
        return [f"{self.name}={slot}" for slot in slots[self.has_reference :]]

    @property
    def term_shares(self) -> Floats:
        return np.array(self.shares[self.has_reference :])

    def slots(self, column: Categories) -> Ints:
        """The slot of each of the column's codes; negative where training had none."""
        slots = np.minimum(column.positions_in([*self.levels, *self.pooled], UNSEEN), len(self.levels))
        if self.has_missing:
            slots[MISSING] = len(self.shares) - 1
        return slots


@dataclass(frozen=True)
class Encoding:
    """The intercept if there is one, then each feature's terms in the features' order."""

    features: list[NumberEncoding | CategoryEncoding]
    has_intercept: bool

    @classmethod
    def learn(cls, sample: Sample, form: Form) -> "Encoding":
        features: list[NumberEncoding | CategoryEncoding] = []
        # Without an intercept the first categorical feature keeps all its levels, as in R; else one would be tied to 0.
        has_reference = form.intercept
        for name, column in sample.table.features.items():
            if isinstance(column, Categories):
                features.append(CategoryEncoding.learn(name, column, sample, has_reference))
                has_reference = True
            else:
                features.append(NumberEncoding.learn(name, column, sample.rows, sample.mass, form))
        return cls(features, form.intercept)

    @cached_property
    def terms(self) -> list[str]:
        """A name that is taken, as when a level is itself spelt `(missing)`, gets primes."""
        names = dict.fromkeys(["(intercept)"] * self.has_intercept)
        for term in (term for own in self._terms_by_feature for term in own):
            while term in names:
                term += "'"
            names[term] = None
        return list(names)

    def references(self) -> dict[str, object]:
        """For each term, the levels that its coefficient is measured from."""
        every = [f.levels[:1] for _, f in self._categories if f.has_reference]
        references: dict[str, object] = dict.fromkeys(self.terms[: self.has_intercept], every)
        for span, category in self._categories:
            references |= dict.fromkeys(self.terms[span], category.levels[:1] if category.has_reference else every)
        return dict.fromkeys(self.terms) | references

    @cached_property
    def _terms_by_feature(self) -> list[list[str]]:
        return [feature.terms for feature in self.features]

    @cached_property
    def _spans(self) -> list[slice]:
        ends = list(accumulate(map(len, self._terms_by_feature), initial=int(self.has_intercept)))
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def _numbers(self) -> list[tuple[slice, NumberEncoding]]:
        return [(at, f) for at, f in zip(self._spans, self.features, strict=True) if isinstance(f, NumberEncoding)]

    @cached_property
    def _categories(self) -> list[tuple[slice, CategoryEncoding]]:
        return [(at, f) for at, f in zip(self._spans, self.features, strict=True) if isinstance(f, CategoryEncoding)]

    def design(self, features: Features, rows: Ints) -> Design:
        n_terms = len(self.terms)
        dense_terms = [*[0] * self.has_intercept, *(t for at, _ in self._numbers for t in range(at.start, at.stop))]
        dense, rows = np.empty((len(rows), len(dense_terms))), as_ints(rows)
        dense[:, : self.has_intercept] = 1
        places = np.searchsorted(dense_terms, [at.start for at, _ in self._numbers])
        lines = np.array([features.lines[number.name] for _, number in self._numbers], dtype=np.int64)
        scaling = np.array([(number.mean, number.shift, number.scale) for _, number in self._numbers]).reshape(-1, 3)
        standardise(features.cells, lines, rows, scaling, places, dense)
        for line, place, (_, number) in zip(lines, places, self._numbers, strict=True):
            for power, values in enumerate(number.higher_columns(features.cells[line], rows), 1):
                dense[:, place + power] = values
        indicators = np.empty((len(rows), len(self._categories)), dtype=np.int32)
        for index, (span, category) in enumerate(self._categories):
            column = features[category.name]
            assert isinstance(column, Categories)
            slots, first = category.slots(column), int(category.has_reference)
            terms = np.where(slots >= first, span.start + slots - first, np.where(slots == 0, -1, n_terms + index))
            look_up(terms, as_ints(column.codes), rows, index, indicators)
        return Design(n_terms, dense, np.array(dense_terms, dtype=np.int64), indicators, self.has_intercept)

    def linear_predictor(self, features: Features, rows: Ints, coefficients: Floats) -> Floats:
        """Rows × outputs, for terms × outputs. A level with no slot gets its column's mean effect."""
        mean_effects = [np.einsum("t,to->o", f.term_shares, coefficients[span]) for span, f in self._categories]
        coefficients, size = np.vstack([coefficients, *mean_effects]), max(PREDICTED_CELLS // len(self.features), 1000)
        blocks = (rows[start : start + size] for start in range(0, len(rows) or 1, size))
        return np.concatenate([self.design(features, block).times(coefficients) for block in blocks])

    def shares(self) -> Floats:
        """Of each term of zeros and ones, its mean over the training rows; zero for the others."""
        shares = np.zeros(len(self.terms))
        for span, category in self._categories:
            shares[span] = category.term_shares
        return shares

    def variances(self) -> Floats:
        """Of each term over the training rows: what a penalty on standardised columns weighs it by."""
        shares = self.shares()
        variances = np.where(shares > 0, np.maximum(shares * (1 - shares), 0), 1.0)
        variances[: self.has_intercept] = 0
        return variances

    def offsets(self) -> Floats:
        """How many of its own deviations each term was moved by: the digits that its values had spent."""
        offsets = np.zeros(len(self.terms))
        for span, number in self._numbers:
            offsets[span] = number.offsets()
        return offsets

    def to_data_units(self) -> Floats:
        """The matrix that turns coefficients of the standardised terms into those of the data's own."""
        matrix = np.eye(len(self.terms))
        for span, number in self._numbers:
            if number.powers is None:
                matrix[span.start, span.start] = 1 / number.scale
                if self.has_intercept:
                    matrix[0, span.start] = -number.shift / number.scale
                continue
            expansion = number.expansion()
            matrix[span, span] = expansion[1:]
            matrix[: self.has_intercept, span] = expansion[0]
        return matrix

    def skips_a_power(self, kept: Flags) -> bool:
        """A power about the mean holds every lower one, so it cannot stay where one of those is left out."""
        return not kept.all() and any((kept[span][1:] > kept[span][:-1]).any() for span, _ in self._numbers)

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

    def to_state(self) -> dict[str, Any]:
        return {"encoding": [asdict(feature) for feature in self.features], "intercept": self.has_intercept}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Encoding":
        parts = state["encoding"]
        features = [CategoryEncoding(**part) if "levels" in part else NumberEncoding.from_state(part) for part in parts]
        return cls(features, state.get("intercept", True))
