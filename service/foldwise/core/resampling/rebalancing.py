"""Evens out a Sample's classes. It is only ever given training rows."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

import numpy as np

from foldwise.core.arrays import Floats, Ints, ratio
from foldwise.core.resampling.sample import Sample
from foldwise.core.resampling.smote import Synthesis, synthesise
from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import quote_all


@dataclass(frozen=True)
class Rebalancing:
    """`ratio` is the least that the smallest class is to be of the largest."""

    kind: Literal["undersample", "oversample", "smote", "class_weights"]
    ratio: float = 1
    neighbors: int = 5
    correct_priors: bool = False

    def check(self, sample: Sample) -> None:
        sizes = class_sizes(sample)
        if self.kind == "smote" and len(single := np.flatnonzero((sizes == 1) & (self.sizes_after(sizes) > 1))):
            message = (
                f"SMOTE draws between two rows of a class, and {quote_all(sample.labels[code] for code in single)} "
                "has only one. Add rows, or use `oversample` or `class_weights`."
            )
            raise InvalidInputError("class_too_small", message, "rebalance.kind")

    def sizes_after(self, sizes: Ints) -> Ints:
        share = Decimal(repr(self.ratio))
        if self.kind == "undersample":
            return np.minimum(sizes, min(int(int(sizes[sizes > 0].min()) / share), int(sizes.max())))
        if self.kind == "class_weights":
            return sizes
        return np.maximum(sizes, int(int(sizes.max()) * share)) * (sizes > 0)

    def apply(self, sample: Sample) -> tuple[Sample, list[Notice]]:
        if self.kind == "smote":
            synthesis = self.synthesise(sample)
            return synthesis.appended_to(sample), synthesis.notices
        if self.kind == "class_weights":
            masses = _class_masses(sample)
            factors = np.maximum(ratio(self.ratio * masses.max(), masses), 1)
            return replace(sample, weights=sample.weights * factors[sample.class_codes]), []
        sizes, counts, random = class_sizes(sample), sample.counts.copy(), sample.seed.stream("rebalance")
        for code, change in enumerate((self.sizes_after(sizes) - sizes).tolist()):
            if change:
                members = np.flatnonzero(sample.class_codes == code)
                if sample.has_few_copies:
                    drawn = random.choice(np.repeat(members, counts[members]), abs(change), replace=change > 0)
                    counts += np.sign(change) * np.bincount(drawn, minlength=len(counts))
                else:
                    counts[members] = _rescaled(counts[members], int(sizes[code]) + change, random)
        return sample.with_counts(counts), []

    def synthesise(self, sample: Sample) -> Synthesis:
        sizes = class_sizes(sample)
        return synthesise(sample, self.sizes_after(sizes) - sizes, self.neighbors, sample.seed.stream("rebalance"))


def class_sizes(sample: Sample) -> Ints:
    return np.bincount(sample.class_codes, sample.counts, sample.table.n_classes).astype(np.int64)


def _rescaled(counts: Ints, total: int, random: np.random.Generator) -> Ints:
    """Each in proportion to within one: systematic sampling, which lists no copy."""
    ends = np.minimum(np.floor(counts.cumsum() / counts.sum() * total + random.random()), total)
    return np.asarray(np.diff(ends, prepend=0), dtype=np.int64)


def prior_odds(before: Sample, after: Sample) -> Floats:
    """What each class's probability, learnt `after`, is multiplied by to hold for the shares `before`."""
    return np.nan_to_num(ratio(class_shares(before), class_shares(after)), nan=1.0)


def class_shares(sample: Sample) -> Floats:
    """To 11 digits, so that shares which were made equal are."""
    masses = _class_masses(sample)
    shares = np.array([float(f"{share:.11g}") for share in masses / masses.sum()])
    return np.asarray(shares / shares.sum())


def _class_masses(sample: Sample) -> Floats:
    return np.asarray(np.bincount(sample.class_codes, sample.mass, sample.table.n_classes), dtype=np.float64)
