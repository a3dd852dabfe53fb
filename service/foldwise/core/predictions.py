"""What gets scored: the truth and the predictions for the same rows."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from foldwise.core.arrays import Floats, Ints, are_equal, as_ints, bin_sums
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs
from foldwise.core.lazy import cached_property
from foldwise.core.order_kernels import merge_sides, part_sides, take_away
from foldwise.core.sorting import rank, sort_with_weights
from foldwise.core.sums import Errors

# Two different models do not agree on this many distinct numbers, nor on one that has more decimals than this.
MANY_VALUES, FEW_DECIMALS = 20, 3
# A class of which a slice should have this many rows, and has none, does not occur in that slice.
SURELY_DRAWN = 10

# The tasks for which models can be trained.
Task = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Predictions(ABC):
    """A row is one independent unit, such as an item or a query. Each task has a subclass, whose arrays have the
    rows as their first axis. Its methods tell the intervals what they need to know about the task.

    `weights` are the user's, and relative. `copies` says how many observations a row stands for.
    The rest changes no value, only how sure it is. Rows of one of the `groups` are not independent, nor are those
    of one of the `periods`, which are blocks of consecutive times.
    `overlap` is how many times over the rows hold each observation, as repeats of a cross-validation do.
    """

    task: ClassVar[str]
    # The fields that hold what was predicted, as opposed to the truth.
    outputs: ClassVar[tuple[str, ...]]

    weights: Floats
    copies: Floats | None = None
    groups: Ints | None = None
    periods: Ints | None = None
    overlap: float = 1
    # Of a slice, its share of the table's rows. A warning that tests every slice divides its risk of error by that.
    share_of_all: float = 1

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def mass(self) -> Floats:
        return self.weights if self.copies is None else self.weights * self.copies

    @cached_property
    def is_even(self) -> bool:
        """Whether there are rows, and all have the same mass."""
        return len(self) > 0 and are_equal(self.mass)

    @cached_property
    def group_sizes(self) -> Floats:
        """How many rows each group has."""
        assert self.groups is not None
        return np.bincount(self.groups).astype(np.float64)

    def take(self, rows: Ints) -> Self:
        taken: dict[str, Any] = {}
        for name in self.__dataclass_fields__.keys() - {"task", "outputs"}:
            value = getattr(self, name)
            if name == "weights" and self.copies is None and self.is_even and len(rows) <= len(self):
                value = value[: len(rows)]
            elif isinstance(value, np.ndarray):
                value = value.take(rows, axis=0)
            taken[name] = value.take(rows) if isinstance(value, Costs) else value
        return type(self)(**taken)

    def weighty(self) -> Self:
        """Without the rows of weight zero, which count as absent."""
        return self if (self.is_even and self.mass[0]) or self.mass.all() else self.take(np.flatnonzero(self.mass))

    def spare_memory(self) -> None:
        """Lets go of the largest things that scoring has cached. They are worked out again if they are wanted."""
        for name in ("steps", "positive_ranks", "probability_of_truth"):
            vars(self).pop(name, None)

    def share_work_with(self, whole: Self, others: Self) -> None:  # noqa: B027
        """These rows and the others make up the whole, which may know something that serves every fold."""

    def take_slice(self, rows: Ints) -> Self:
        """Like `take`, for rows that were chosen by what they are, and so may differ from the rest."""
        return replace(self.take(rows), share_of_all=len(rows) / len(self))

    @abstractmethod
    def losses(self) -> Floats:
        """One bounded or mild loss a row, which stands for all metrics when dependence is measured."""

    def leanings(self) -> Floats:
        """Which way each row's error goes, and how far."""
        return self.losses()

    @property
    def strata(self) -> Ints | None:
        """Each row's class, where a metric can rest on the few rows of one."""
        return None

    @cached_property
    def support(self) -> Floats:
        """The mass of each stratum."""
        return np.array([self.mass.sum()])

    def count_absent(self, left_out: Collection[str]) -> tuple[int, int]:
        """Of an average that leaves these labels out: those that only lack rows, and all that the truth averages."""
        return 0, 1

    def sort_keys(self) -> list[Floats]:
        """What a table of these rows may have been sorted by, beside their losses."""
        return []

    def is_one_model_with(self, other: Self, inputs: Sequence[str]) -> bool:
        """Whether they agree, in what a metric with these `inputs` reads, too finely for it to be chance."""
        alike = (np.array_equal(getattr(self, name), getattr(other, name)) for name in self.outputs)
        return all(alike) and is_fine_grained(getattr(self, self.outputs[0]))


def is_fine_grained(values: Floats) -> bool:
    return bool(np.any(np.abs(np.round(values, FEW_DECIMALS) - values) > 1e-9)) or len(np.unique(values)) >= MANY_VALUES


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberPredictions(Predictions):
    task = "regression"
    outputs = ("predicted",)

    actual: Floats
    predicted: Floats

    @cached_property
    def sorted_actual(self) -> tuple[Floats, Floats]:
        """The actual values in ascending order, and their masses."""
        return sort_with_weights(self.actual, self.mass)

    def share_work_with(self, whole: Self, others: Self) -> None:
        if whole.is_even:
            rest = np.empty(len(self) + 1)
            take_away(whole.sorted_actual[0], np.sort(others.actual), rest)
            vars(self)["sorted_actual"] = rest[:-1], self.mass

    @cached_property
    def errors(self) -> Errors:
        return Errors.of(self.actual, self.predicted)

    def losses(self) -> Floats:
        errors = self.leanings()
        return np.abs(errors, out=errors)

    def leanings(self) -> Floats:
        return self.actual - self.predicted

    def sort_keys(self) -> list[Floats]:
        return [self.actual, self.predicted]


@dataclass(frozen=True, eq=False)
class Ranks:
    """Rows by one class's score: `places` indexes `scores`, which are distinct and descend."""

    scores: Floats
    places: Ints


@dataclass(frozen=True, eq=False)
class Steps:
    """The positive class's distinct scores, descending, and the mass of its rows and of the others down to each."""

    scores: Floats
    tp: Floats
    fp: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class ClassPredictions(Predictions):
    """`scores` rank rows for the positive class of two; where they are probabilities, so are those."""

    task = "classification"
    outputs = ("predicted", "probabilities", "scores")

    classes: ClassSet
    actual: Ints
    predicted: Ints | None = None
    probabilities: Floats | None = None
    scores: Floats | None = None
    costs: Costs | None = None
    threshold: float | None = None
    # Whether `predicted` holds the decisions of least expected loss under the probabilities.
    is_by_costs: bool = False
    # Whether they are of a model that this very run has fitted, as opposed to columns or a stored model.
    is_fitted_here: bool = False
    max_fpr: float = 0.01
    # Why the scores of different rows cannot be ranked against each other, if they cannot.
    no_ranking: str | None = None
    # The classes that these rows lack by more than chance, as a slice can. Other absent classes were only not drawn.
    ruled_out: frozenset[int] = frozenset()

    @property
    def n_classes(self) -> int:
        return len(self.classes.labels)

    @property
    def is_ranked(self) -> bool:
        return self.scores is not None or self.probabilities is not None

    @cached_property
    def support(self) -> Floats:
        if self.is_even and self.n_classes == 2:
            n_seconds = np.count_nonzero(self.actual)
            return np.array([len(self) - n_seconds, n_seconds]) * self.mass[0]  # type: ignore[no-any-return]
        return np.asarray(np.bincount(self.actual, self.mass, self.n_classes), dtype=np.float64)

    @cached_property
    def positive_ranks(self) -> Ranks:
        assert self.classes.positive is not None
        return self.ranks(self.classes.positive)

    def ranks(self, label: int) -> Ranks:
        distinct, places = rank(-self.scores_for(label))
        return Ranks(-distinct, places)

    def scores_for(self, label: int) -> Floats:
        if self.scores is not None:
            return self.scores
        assert self.probabilities is not None
        return self.probabilities[:, label]

    @cached_property
    def steps(self) -> Steps:
        positive = self.classes.positive
        assert positive is not None
        if not self.is_even:
            ranks = self.positive_ranks
            sums = bin_sums(
                ranks.places + len(ranks.scores) * (self.actual != positive), self.mass, 2 * len(ranks.scores)
            )
            return Steps(ranks.scores, *np.cumsum(sums.reshape(2, -1), axis=1))
        parted, lines = np.empty(len(self)), np.empty((3, len(self)))
        n_positives = part_sides(
            np.ascontiguousarray(self.scores_for(positive)), as_ints(self.actual), positive, parted
        )
        parted[:n_positives].sort()
        parted[n_positives:].sort()
        return Steps(*lines[:, : merge_sides(parted, n_positives, self.mass[0], *lines)])

    @cached_property
    def probability_of_truth(self) -> Floats:
        assert self.probabilities is not None
        places = np.arange(0, self.probabilities.size, self.n_classes)
        places += self.actual
        return self.probabilities.ravel().take(places)

    @property
    def strata(self) -> Ints:
        return self.actual

    def take_slice(self, rows: Ints) -> Self:
        part, counts = super().take_slice(rows), np.bincount(self.actual, self.copies, self.n_classes)
        expected = counts / counts.sum() * ((len(rows) if part.copies is None else part.copies.sum()) / self.overlap)
        is_ruled_out = (part.support == 0) & (expected > SURELY_DRAWN)
        return replace(part, ruled_out=frozenset(np.flatnonzero(is_ruled_out).tolist()))

    def losses(self) -> Floats:
        if self.probabilities is not None:
            return 1 - self.probability_of_truth
        if self.predicted is not None:
            return np.asarray(self.predicted != self.actual, dtype=np.float64)
        places = self.positive_ranks.places / max(len(self.positive_ranks.scores) - 1, 1)
        return np.asarray(np.abs(places - (self.actual != self.classes.positive)))

    def leanings(self) -> Floats:
        return self.losses() * np.where(self.actual == self.classes.positive, 1, -1)

    def count_absent(self, left_out: Collection[str]) -> tuple[int, int]:
        absent = {i for i, label in enumerate(self.classes.labels) if label in left_out and not self.support[i]}
        n_absent = len(absent - self.ruled_out)
        return (n_absent, self.n_classes - len(left_out) + n_absent) if absent else (0, 1)

    def sort_keys(self) -> list[Floats]:
        if self.is_ranked:
            return [self.scores_for(self.classes.positive or 0)]
        return [] if self.predicted is None else [self.predicted.astype(np.float64)]

    def is_one_model_with(self, other: Self, inputs: Sequence[str]) -> bool:
        """Two models can agree on every class in a sample, and differ later."""
        own, others = (each.scores if each.probabilities is None else each.probabilities for each in (self, other))
        if own is None or others is None:
            return False
        if inputs[0] == "scores" and self.n_classes == 2 and len(self.positive_ranks.scores) >= MANY_VALUES:
            return np.array_equal(self.positive_ranks.places, other.positive_ranks.places)
        decisions = np.asarray(self.predicted), np.asarray(other.predicted)
        decide_alike = self.threshold == other.threshold and np.array_equal(*decisions)
        return np.array_equal(own, others) and (decide_alike or "predicted" not in inputs) and is_fine_grained(own)
