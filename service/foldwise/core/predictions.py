"""What gets scored: the truth and the predictions for the same rows."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from foldwise.core.arrays import Floats, Ints, are_equal, as_ints, bin_sums
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs
from foldwise.core.lazy import cached_property
from foldwise.core.order_kernels import merge_sides, part_sides
from foldwise.core.sorting import rank, sort_in_place, sort_with_weights

Task = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Rows:
    """`weights` are the user's, and relative. `copies` says how many observations a row stands for.

    The rest changes no value, only how sure it is. Rows of one of the `groups` are not independent, nor are those
    of one of the `periods`, which are blocks of consecutive times.
    `overlap` is how many times over the rows hold each observation, as repeats of a cross-validation do.
    """

    weights: Floats
    copies: Floats | None = None
    groups: Ints | None = None
    periods: Ints | None = None
    overlap: float = 1

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def mass(self) -> Floats:
        return self.weights if self.copies is None else self.weights * self.copies

    @cached_property
    def is_even(self) -> bool:
        """Whether there are rows, and all have the same mass."""
        return len(self) > 0 and are_equal(self.mass)

    def take(self, rows: Ints) -> Self:
        taken: dict[str, Any] = {}
        for name in self.__dataclass_fields__.keys() - {"task"}:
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
        for name in ("steps", "probability_of_truth"):
            vars(self).pop(name, None)


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberPredictions(_Rows):
    task: ClassVar[Task] = "regression"

    actual: Floats
    predicted: Floats

    @cached_property
    def sorted_actual(self) -> tuple[Floats, Floats]:
        """The actual values in ascending order, and their masses."""
        return sort_with_weights(self.actual, self.mass)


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
class ClassPredictions(_Rows):
    """`scores` rank rows for the positive class of two; where they are probabilities, so are those."""

    task: ClassVar[Task] = "classification"

    classes: ClassSet
    actual: Ints
    predicted: Ints | None = None
    probabilities: Floats | None = None
    scores: Floats | None = None
    costs: Costs | None = None
    threshold: float | None = None
    # Whether `predicted` holds the decisions of least expected loss under the probabilities.
    is_by_costs: bool = False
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
        sort_in_place(parted[:n_positives])
        sort_in_place(parted[n_positives:])
        return Steps(*lines[:, : merge_sides(parted, n_positives, self.mass[0], *lines)])

    @cached_property
    def probability_of_truth(self) -> Floats:
        assert self.probabilities is not None
        places = np.arange(0, self.probabilities.size, self.n_classes)
        places += self.actual
        return self.probabilities.ravel().take(places)


Predictions = ClassPredictions | NumberPredictions
