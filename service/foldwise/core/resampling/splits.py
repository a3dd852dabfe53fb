"""Ways to divide a Sample into training and test rows. Their columns have a code for each row of the table."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import ClassVar

import numpy as np

from foldwise.core.arrays import Flags, Ints
from foldwise.core.resampling.dealing import by_first_row, deal_groups, deal_rows, pick_rows
from foldwise.core.resampling.sample import Related, Sample
from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import count, join_some, quote, quote_all

NEVER_TESTED = -1
MOST_CHECKED_REPEATS = 20
# Shuffled rows leave no fold without a class that has so many for each.
SURE_ROWS = 30


@dataclass(frozen=True, eq=False)
class Fold:
    repeat: int
    fold: int
    train: Sample
    test: Sample

    @property
    def rows(self) -> Ints:
        """Of both sides, ascending."""
        return np.sort(np.concatenate([self.train.rows, self.test.rows]), kind="stable")


@dataclass(frozen=True, eq=False, kw_only=True)
class Splitter(ABC):
    # Whether each fold trains on every row that it does not test.
    trains_on_the_rest: ClassVar[bool] = True

    repeats: int = 1
    # Rows of one group stay on one side.
    groups: Ints | None = None
    _last_assigned: dict[tuple[Sample, int], Ints] = field(default_factory=dict, repr=False)

    @abstractmethod
    def folds_a_repeat(self, sample: Sample) -> int: ...

    @abstractmethod
    def check(self, sample: Sample) -> list[Notice]:
        """Refuse a split that cannot be made, and warn of one that will leave a class out."""

    @abstractmethod
    def assign(self, sample: Sample, repeat: int) -> Ints:
        """The fold in which each row is tested."""

    def training(self, sample: Sample, tested: Flags) -> Flags:
        return ~tested

    def n_folds(self, sample: Sample) -> int:
        return self.folds_a_repeat(sample) * self.repeats

    def make_folds(self, sample: Sample, numbers: Iterable[int]) -> Iterator[Fold]:
        """The folds with these numbers, counted from 0 through all repeats."""
        folds_a_repeat = self.folds_a_repeat(sample)
        for number in numbers:
            repeat, fold = divmod(number, folds_a_repeat)
            tested = self._assigned(sample, repeat) == fold
            train = sample.take(self.training(sample, tested).nonzero()[0]).at(repeat=repeat, fold=fold)
            yield Fold(repeat, fold, train, sample.take(tested.nonzero()[0]))

    def relate(self, sample: Sample, folds: Sequence[Fold]) -> Related:
        """The training rows of some folds of one repeat."""
        assignment = self._assigned(sample, folds[0].repeat)
        # With one more at the end, for the rows that are never tested.
        parts = np.full(self.folds_a_repeat(sample) + 1, len(folds))
        parts[[fold.fold for fold in folds]] = np.arange(len(folds))
        return Related(sample, [fold.train for fold in folds], parts[assignment])

    def _assigned(self, sample: Sample, repeat: int) -> Ints:
        if (assignment := self._last_assigned.get((sample, repeat))) is None:
            assignment = self.assign(sample, repeat)
            self._last_assigned.clear()
            self._last_assigned[sample, repeat] = assignment
        return assignment

    def _units(self, sample: Sample) -> tuple[int, str]:
        """How many things there are to deal out, and what they are."""
        return (len(sample), "row") if self.groups is None else (len(np.unique(self.groups[sample.rows])), "group")

    def _warn_of_rare_classes(self, sample: Sample, needed: int, split: str) -> list[Notice]:
        if not sample.table.n_classes:
            return []
        codes, unit = sample.class_codes, "row" if self.groups is None else "group"
        if self.groups is not None:
            codes = np.unique(self.groups[sample.rows] * len(sample.labels) + codes) % len(sample.labels)
        rare = [
            f"{quote(label)} has {count(int(size), unit)}"
            for label, size in zip(sample.labels, np.bincount(codes), strict=False)
            if 0 < size < needed
        ]
        message = (
            f"Some classes are too small for {split}: {join_some(rare)}. A fold without them has no value "
            "for the metrics that need them, and their means leave it out. Use larger folds, or add rows."
        )
        return [Notice("rare_class", message)] if rare else []

    def _warn_of_absent_classes(self, sample: Sample, needed: int, stratify: bool, part: str) -> list[Notice]:
        """Of classes that are large enough to be in every part, and that the shuffle or the groups kept out of one."""
        if not sample.table.n_classes:
            return []
        codes, n_classes = sample.class_codes, sample.table.n_classes
        sizes = np.bincount(codes, minlength=n_classes)
        if self.groups is None and (stratify or sizes[sizes > 0].min() >= SURE_ROWS * needed):
            return []
        for repeat in range(min(self.repeats, MOST_CHECKED_REPEATS)):
            parts = self.assign(sample, repeat)
            parts = parts - parts.min()
            reached = np.bincount(np.unique(parts * n_classes + codes) % n_classes, minlength=n_classes)
            if len(absent := np.flatnonzero((sizes > 0) & (reached <= parts.max()))):
                fix = "No better way to deal the groups was found; use larger folds." if stratify else "Set `stratify`."
                message = (
                    f"{part} has no row of {quote_all(sample.labels[code] for code in absent)}. Metrics that need the "
                    f"class have no value there, and a model that never sees it cannot predict it. {fix}"
                )
                return [Notice("rare_class", message)]
        return []


def refuse(name: str, message: str) -> InvalidInputError:
    return InvalidInputError("invalid_split", message, f"split.{name}")


@dataclass(frozen=True, eq=False)
class KFold(Splitter):
    folds: int = 10
    shuffle: bool = True
    stratify: bool = False

    def folds_a_repeat(self, sample: Sample) -> int:
        return self.folds

    def check(self, sample: Sample) -> list[Notice]:
        n_units, unit = self._units(sample)
        if self.folds > n_units:
            fix = f"Set `folds` to {n_units:,} or fewer." if n_units > 1 else f"Add {unit}s."
            raise refuse("folds", f"{self.folds:,} folds need as many {unit}s, and there are {n_units:,}. {fix}")
        if self.repeats > 1 and not self.shuffle:
            raise refuse(
                "repeats", "Without `shuffle` every repeat has the same folds. Shuffle, or set `repeats` to 1."
            )
        notices = self._warn_of_rare_classes(sample, self.folds, f"{self.folds} folds")
        if notices or self.shuffle or self.groups is not None:
            return notices or self._warn_of_absent_classes(sample, self.folds, self.stratify, "Some fold")
        return _warn_of_confined_classes(sample, self.assign(sample, 0), "Set `shuffle` or `stratify`.")

    def assign(self, sample: Sample, repeat: int) -> Ints:
        random = sample.at(repeat=repeat).seed.stream("split") if self.shuffle else None
        if self.groups is None:
            return deal_rows(strata_of(sample, self.stratify), self.folds, random)
        return deal_groups(self.groups[sample.rows], strata_of(sample, self.stratify), np.ones(self.folds), random)


def share_of_rows(fraction: float, n_rows: int) -> int:
    # As the decimal that was sent: in binary, 0.07 × 100 is a little over 7.
    return math.ceil(Decimal(repr(fraction)) * n_rows)


@dataclass(frozen=True, eq=False)
class Holdout(Splitter):
    test_fraction: float = 0.33
    stratify: bool = False

    def folds_a_repeat(self, sample: Sample) -> int:
        return 1

    def check(self, sample: Sample) -> list[Notice]:
        n_units, unit = self._units(sample)
        n_test = share_of_rows(self.test_fraction, n_units)
        if n_test >= n_units:
            message = (
                f"A `test_fraction` of {self.test_fraction} leaves none of the {count(n_units, unit)} to train on."
            )
            raise refuse("test_fraction", f"{message} {'Lower it.' if n_units > 1 else f'Add {unit}s.'}")
        needed = math.ceil(n_units / min(n_test, n_units - n_test))
        notices = self._warn_of_rare_classes(sample, needed, f"a test fraction of {self.test_fraction}")
        return notices or self._warn_of_absent_classes(sample, needed, self.stratify, "One side of the split")

    def assign(self, sample: Sample, repeat: int) -> Ints:
        random, strata = sample.at(repeat=repeat).seed.stream("split"), strata_of(sample, self.stratify)
        if self.groups is not None:
            shares = np.array([self.test_fraction, 1 - self.test_fraction])
            return np.where(deal_groups(self.groups[sample.rows], strata, shares, random) == 0, 0, NEVER_TESTED)
        assignment = np.full(len(sample), NEVER_TESTED)
        assignment[pick_rows(strata, share_of_rows(self.test_fraction, len(sample)), random)] = 0
        return assignment


@dataclass(frozen=True, eq=False)
class LeaveOneOut(Splitter):
    def folds_a_repeat(self, sample: Sample) -> int:
        return len(sample)

    def check(self, sample: Sample) -> list[Notice]:
        if len(sample) < 2:
            raise refuse("kind", "Leaving out the only row leaves none to train on. Add rows.")
        return _warn_of_confined_classes(sample, self.assign(sample, 0), "Add rows of that class.")

    def assign(self, sample: Sample, repeat: int) -> Ints:
        return np.arange(len(sample))


@dataclass(frozen=True, eq=False)
class Predefined(Splitter):
    """A fold for each of the column's values, in the order of their codes."""

    column: Ints

    def folds_a_repeat(self, sample: Sample) -> int:
        return len(np.unique(self.column[sample.rows]))

    def check(self, sample: Sample) -> list[Notice]:
        if self.folds_a_repeat(sample) < 2:
            raise refuse("column", "The column has one value, so its one fold leaves no row to train on. Give it more.")
        return _warn_of_confined_classes(sample, self.assign(sample, 0), "Spread them over several folds.")

    def assign(self, sample: Sample, repeat: int) -> Ints:
        return np.unique(self.column[sample.rows], return_inverse=True)[1]


@dataclass(frozen=True, eq=False)
class TimeSeries(Splitter):
    """Each fold tests a stretch of time, and trains on all before it. It counts distinct times, not rows, so that
    rows of one time are never on both sides."""

    trains_on_the_rest = False

    times: Ints
    folds: int = 5
    gap: int = 0

    def folds_a_repeat(self, sample: Sample) -> int:
        return self.folds

    def check(self, sample: Sample) -> list[Notice]:
        n_times = len(np.unique(self.times[sample.rows]))
        if n_times <= self.folds:
            message = f"{count(self.folds, 'fold')} need {self.folds + 1:,} distinct times, and there are {n_times:,}."
            raise refuse("folds", f"{message} Use fewer folds, or a finer `order_by`.")
        if (first := n_times - n_times // (self.folds + 1) * self.folds) <= self.gap:
            message = f"Only {count(first, 'distinct time')} come before the first fold, and `gap` skips {self.gap:,}."
            raise refuse("gap", f"{message} Lower it, or use fewer folds.")
        train = next(self.make_folds(sample, [0])).train
        late = np.setdiff1d(sample.class_codes, train.class_codes) if sample.table.n_classes else ()
        message = f"The first fold's training rows have no {quote_all(sample.labels[code] for code in late)}."
        return [Notice("rare_class", f"{message} Its model cannot predict that. Use fewer folds.")] if len(late) else []

    def assign(self, sample: Sample, repeat: int) -> Ints:
        distinct, steps = np.unique(self.times[sample.rows], return_inverse=True)
        length = len(distinct) // (self.folds + 1)
        return np.maximum((steps - len(distinct)) // length + self.folds, NEVER_TESTED)

    def training(self, sample: Sample, tested: Flags) -> Flags:
        steps = np.unique(self.times[sample.rows], return_inverse=True)[1]
        return np.asarray(steps < steps[tested].min() - self.gap)

    def relate(self, sample: Sample, folds: Sequence[Fold]) -> Related:
        """A fold lacks more than its test rows here, so each is a whole of its own."""
        (fold,) = folds
        return Related.alone(fold.train)


def strata_of(sample: Sample, stratify: bool) -> Ints:
    return by_first_row(sample.class_codes) if stratify else np.zeros(len(sample), dtype=np.intp)


def _warn_of_confined_classes(sample: Sample, assignment: Ints, fix: str) -> list[Notice]:
    codes = sample.class_codes if sample.table.n_classes else np.empty(0, dtype=np.intp)
    confined = [sample.labels[code] for code in np.unique(codes) if np.ptp(assignment[codes == code]) == 0]
    message = f"All rows of {quote_all(confined)} lie in one fold each, whose model never sees that class. {fix}"
    return [Notice("rare_class", message)] if confined else []
