"""Ways to divide a Sample into training and test rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Protocol

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.resampling.sample import Sample
from foldwise.core.seeds import random_stream
from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import count, join_some, quote, quote_all

ALWAYS_TRAINING = -1


class Splitter(Protocol):
    @property
    def folds(self) -> int: ...

    @property
    def repeats(self) -> int: ...

    def check(self, sample: Sample) -> list[Notice]:
        """Refuse a split that cannot be made, and warn of one that will leave a class out."""

    def assign(self, sample: Sample, random: np.random.Generator) -> Ints:
        """For one repeat, the fold in which each row is tested."""


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    fold: int
    train: Sample
    test: Sample


def make_folds(splitter: Splitter, sample: Sample, seed: int, numbers: Sequence[int]) -> Iterator[Fold]:
    """The folds with these numbers, counted from 0 through all repeats."""
    assignments: dict[int, Ints] = {}
    for number in numbers:
        repeat, fold = divmod(number, splitter.folds)
        if repeat not in assignments:
            assignments = {repeat: splitter.assign(sample, random_stream(seed, "split", repeat=repeat))}
        tested = assignments[repeat] == fold
        yield Fold(repeat, fold, sample.take(np.flatnonzero(~tested)), sample.take(np.flatnonzero(tested)))


@dataclass(frozen=True)
class KFold:
    folds: int = 10
    repeats: int = 1
    shuffle: bool = True
    stratify: bool = False

    def check(self, sample: Sample) -> list[Notice]:
        if self.folds > len(sample):
            raise InvalidInputError(
                "invalid_split",
                f"{self.folds:,} folds need as many rows, and there are {len(sample):,}. "
                f"Set `folds` to {len(sample):,} or fewer.",
                "split.folds",
            )
        if self.repeats > 1 and not self.shuffle:
            raise InvalidInputError(
                "invalid_split",
                "Without `shuffle` every repeat has the same folds. Shuffle, or set `repeats` to 1.",
                "split.repeats",
            )
        notices = _warn_of_rare_classes(sample, self.folds, f"{self.folds} folds")
        if notices or self.shuffle:
            return notices
        return _warn_of_sorted_classes(sample, self.assign(sample, random_stream(0, "unused")))

    def assign(self, sample: Sample, random: np.random.Generator) -> Ints:
        order = random.permutation(len(sample)) if self.shuffle else np.arange(len(sample))
        dealt = np.arange(len(sample)) % self.folds
        strata = _strata(sample, self.stratify)[order]
        by_stratum = np.argsort(strata, kind="stable")
        # Dealing in turn evens out both the folds and each class. Sorting each class's share
        # then keeps neighbours together, which is the point of not shuffling.
        assignment = np.empty(len(sample), dtype=np.intp)
        assignment[order[by_stratum]] = np.sort(strata[by_stratum] * self.folds + dealt) % self.folds
        return assignment


@dataclass(frozen=True)
class Holdout:
    test_fraction: float = 0.33
    repeats: int = 1
    stratify: bool = False

    @property
    def folds(self) -> int:
        return 1

    def n_test(self, n_rows: int) -> int:
        # As the decimal that was sent: in binary, 0.07 × 100 is a little over 7.
        return math.ceil(Decimal(repr(self.test_fraction)) * n_rows)

    def check(self, sample: Sample) -> list[Notice]:
        n_test = self.n_test(len(sample))
        if n_test >= len(sample):
            raise InvalidInputError(
                "invalid_split",
                f"A `test_fraction` of {self.test_fraction} leaves none of the {len(sample):,} rows "
                "to train on. Lower it.",
                "split.test_fraction",
            )
        needed = math.ceil(len(sample) / min(n_test, len(sample) - n_test))
        return _warn_of_rare_classes(sample, needed, f"a test fraction of {self.test_fraction}")

    def assign(self, sample: Sample, random: np.random.Generator) -> Ints:
        n_rows, n_test = len(sample), self.n_test(len(sample))
        order = random.permutation(n_rows)
        order = order[np.argsort(_strata(sample, self.stratify)[order], kind="stable")]
        # Evenly spaced picks from a random start give each class its share to within a row.
        picks = (np.arange(n_test) * n_rows + random.integers(n_rows)) // n_test
        assignment = np.full(n_rows, ALWAYS_TRAINING)
        assignment[order[picks]] = 0
        return assignment


def _strata(sample: Sample, stratify: bool) -> Ints:
    if not stratify:
        return np.zeros(len(sample), dtype=np.intp)
    # Classes are numbered by their first row, so neither their names nor their order moves a fold.
    _, first_rows, codes = np.unique(sample.class_codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first_rows))[codes]


def _warn_of_sorted_classes(sample: Sample, assignment: Ints) -> list[Notice]:
    codes = sample.class_codes if sample.table.n_classes else np.empty(0, dtype=np.intp)
    confined = [sample.labels[code] for code in np.unique(codes) if np.ptp(assignment[codes == code]) == 0]
    if not confined:
        return []
    message = (
        f"All rows of {quote_all(confined)} lie in one fold each, whose model never sees that class. "
        "Set `shuffle` or `stratify`."
    )
    return [Notice("rare_class", message)]


def _warn_of_rare_classes(sample: Sample, needed: int, split: str) -> list[Notice]:
    if not sample.table.n_classes:
        return []
    sizes = np.bincount(sample.class_codes, minlength=sample.table.n_classes)
    rare = [
        f"{quote(label)} has {count(int(size), 'row')}"
        for label, size in zip(sample.labels, sizes, strict=True)
        if 0 < size < needed
    ]
    if not rare:
        return []
    return [
        Notice(
            "rare_class",
            f"Some classes are too small for {split}: {join_some(rare)}. A fold without them has no value "
            "for the metrics that need them; see `folds_defined`. Use larger folds, or add rows.",
        )
    ]
