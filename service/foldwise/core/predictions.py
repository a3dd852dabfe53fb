"""What gets scored: the truth and the predictions for the same rows."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs

Task = Literal["classification", "regression"]


@dataclass(frozen=True, eq=False, kw_only=True)
class _Rows:
    """`weights` are the user's, and relative. `copies` says how many observations a row stands for.

    The rest changes no value, only how sure it is. Rows of one of the `groups` are not independent.
    `overlap` is how many times over the rows hold each observation, as repeats of a cross-validation do.
    """

    weights: Floats
    copies: Floats | None = None
    groups: Ints | None = None
    overlap: float = 1

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def mass(self) -> Floats:
        return self.weights if self.copies is None else self.weights * self.copies

    def take(self, rows: Ints) -> Self:
        changes: dict[str, Any] = {}
        for field in fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.ndarray):
                changes[field.name] = value[rows]
            elif isinstance(value, Costs):
                changes[field.name] = value.take(rows)
        return replace(self, **changes)

    def weighty(self) -> Self:
        """Without the rows of weight zero, which count as absent."""
        return self if self.mass.all() else self.take(np.flatnonzero(self.mass))


@dataclass(frozen=True, eq=False, kw_only=True)
class NumberPredictions(_Rows):
    task: ClassVar[Task] = "regression"

    actual: Floats
    predicted: Floats


@dataclass(frozen=True, eq=False)
class Ranks:
    """Rows by one class's score: `places` indexes `scores`, which are distinct and descend."""

    scores: Floats
    places: Ints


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

    @property
    def n_classes(self) -> int:
        return len(self.classes.labels)

    @property
    def is_ranked(self) -> bool:
        return self.scores is not None or self.probabilities is not None

    @cached_property
    def support(self) -> Floats:
        return np.asarray(np.bincount(self.actual, self.mass, self.n_classes), dtype=np.float64)

    @cached_property
    def positive_ranks(self) -> Ranks:
        assert self.classes.positive is not None
        return self.ranks(self.classes.positive)

    def ranks(self, label: int) -> Ranks:
        if self.scores is not None:
            scores = self.scores
        else:
            assert self.probabilities is not None
            scores = self.probabilities[:, label]
        distinct, places = np.unique(-scores, return_inverse=True)
        return Ranks(-distinct, places.astype(np.int32))


Predictions = ClassPredictions | NumberPredictions
