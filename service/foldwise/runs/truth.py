"""The actual values, weights and costs of a dataset's rows: what every run scores against."""

from dataclasses import dataclass, field

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints, are_equal
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs, decide, threshold_in_force
from foldwise.core.lazy import cached_property
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions
from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.runs import RunRequest
from foldwise.scoring.rules import LARGEST, check_weights, cost_columns
from foldwise.tables.arrays import as_complete_numbers, as_numbers
from foldwise.tables.frame import Frame, height, require_column
from foldwise.wording import quote


@dataclass(frozen=True, eq=False)
class _Weighted:
    weights: Floats
    # How many rows each row stands for, where the request says.
    frequencies: Floats | None = field(default=None, kw_only=True)

    @cached_property
    def _are_equal(self) -> bool:
        return are_equal(self.weights)

    def weights_of(self, rows: Ints) -> Floats:
        return self.weights[: len(rows)] if self._are_equal and len(rows) <= len(self.weights) else self.weights[rows]

    def copies_of(self, rows: Ints) -> Floats | None:
        return None if self.frequencies is None else self.frequencies[rows]


@dataclass(frozen=True, eq=False)
class NumberTruth(_Weighted):
    actual: Floats

    def beside(self, rows: Ints, output: Floats) -> Predictions:
        return NumberPredictions(
            actual=self.actual[rows], predicted=output, weights=self.weights_of(rows), copies=self.copies_of(rows)
        )

    def perfect(self, rows: Ints) -> Predictions:
        actual = self.actual[rows]
        return NumberPredictions(
            actual=actual, predicted=actual, weights=self.weights_of(rows), copies=self.copies_of(rows)
        )


@dataclass(frozen=True, eq=False)
class ClassTruth(_Weighted):
    actual: Ints
    classes: ClassSet
    costs: Costs | None
    asked_threshold: float | None
    max_fpr: float

    @property
    def threshold(self) -> float | None:
        return threshold_in_force(self.classes, self.asked_threshold, self.costs is not None)

    def beside(self, rows: Ints, output: Floats) -> Predictions:
        costs = self.costs and self.costs.take(rows)
        return ClassPredictions(
            classes=self.classes,
            actual=self.actual[rows],
            predicted=decide(output, self.classes, self.threshold, costs),
            probabilities=output,
            weights=self.weights_of(rows),
            copies=self.copies_of(rows),
            costs=costs,
            threshold=self.threshold,
            is_by_costs=self.threshold is None,
            max_fpr=self.max_fpr,
        )

    def perfect(self, rows: Ints) -> Predictions:
        actual, costs = self.actual[rows], self.costs and self.costs.take(rows)
        certain = np.eye(len(self.classes.labels)).take(actual, axis=0)
        return ClassPredictions(
            actual=actual,
            predicted=actual,
            probabilities=certain,
            weights=self.weights_of(rows),
            copies=self.copies_of(rows),
            classes=self.classes,
            costs=costs,
            max_fpr=self.max_fpr,
        )


# `beside(rows, output)` pairs these rows of the dataset with a model's output for them, and `perfect(rows)` with
# their own targets.
Truth = NumberTruth | ClassTruth


def truth_columns(request: RunRequest) -> dict[str, str]:
    """By the field that names each."""
    weight = {} if request.weight is None else {"weight": request.weight}
    return {"target": request.target, **weight, **cost_columns(request.costs)}


def require_columns(named: dict[str, str], dataset: Dataset) -> None:
    known = dict.fromkeys(column.name for column in dataset.columns)
    for location, name in named.items():
        require_column(name, known, location)


def read_weights(request: RunRequest, frame: Frame, used: Flags) -> Floats:
    """Zero for the rows that are not used."""
    if request.weight is None:
        return used.astype(np.float64)
    weights = as_complete_numbers(frame, request.weight, "weight", used) * used
    check_weights(weights, "weight")
    return weights


def read_quantities(frame: Frame, name: str, location: str) -> Floats:
    numbers = as_numbers(frame[name], name, location)
    if height(frame) and np.nanmax(np.abs(numbers), initial=0) > LARGEST:
        message = f"Column {quote(name)} has values beyond ±{LARGEST:g}, whose squares overflow. Rescale it."
        raise InvalidInputError("value_too_large", message, location)
    return numbers
