"""The actual classes, and how predictions are checked and bound to them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs, decide, decide_by_threshold, threshold_in_force
from foldwise.core.labels import Categories
from foldwise.core.predictions import ClassPredictions
from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.reports import Classes, Cost
from foldwise.scoring.columns import Cells
from foldwise.scoring.task import Given, Output
from foldwise.tasks.classification.mismatches import warn_of_labels, warn_of_scores
from foldwise.tasks.classification.rules import (
    bind_costs,
    check_probability_threshold,
    check_threshold,
    classes_of,
    require_two_classes,
)
from foldwise.tasks.trained import TrainedTruth
from foldwise.wording import quote, quote_all

# How far single precision may carry a probability outside [0, 1].
ROUNDING_ERROR = 1e-6


@dataclass(frozen=True, eq=False, kw_only=True)
class ModelOutput(Output):
    """A stored classifier's probabilities, with what its own rule `decided`, as it will in production."""

    classes: ClassSet
    decided: Ints
    own_threshold: float | None
    own_costs: list[Cost] | None


@dataclass(frozen=True, eq=False)
class ClassTruth(TrainedTruth[ClassPredictions]):
    actual: Ints
    classes: ClassSet
    costs: Costs | None
    options: Classes

    @classmethod
    def read(cls, given: Given, options: Classes) -> "ClassTruth":
        actual = given.truth.categories("target")
        masses = given.weights if given.copies is None else given.weights * given.copies
        labels = dict.fromkeys(label for output in given.outputs for label in _labels_of(output.cells))
        classes = classes_of(options, actual, masses, list(labels))
        has_amounts = any(field.startswith("costs") for field in given.truth.columns)
        costs = bind_costs(options.costs, classes, (lambda _, at: given.truth.numbers(at)) if has_amounts else None)
        return cls(given.weights, given.copies, classes.encode(actual, "labels"), classes, costs, options)

    @property
    def threshold(self) -> float | None:
        return threshold_in_force(self.classes, self.options.threshold, self.costs is not None)

    def bind(self, output: Output) -> ClassPredictions:
        cells, classes, threshold = output.cells, self.classes, output.threshold
        if threshold is None and "predicted" not in cells:
            threshold = self.options.threshold
        check_threshold(threshold, classes)
        scores, probabilities = _read_ranking(cells, classes)
        if isinstance(output, ModelOutput) and scores is not None:
            # A linear classifier's scores are no probabilities, even where they happen to lie within [0, 1].
            probabilities = None
        predicted, is_by_costs = None, False
        if "predicted" in cells:
            if threshold is not None:
                message = "`predicted` and `threshold` would each decide the classes. Give one of them."
                raise InvalidInputError("conflicting_fields", message, "threshold")
            predicted = classes.encode(cells.categories("predicted"), "predicted")
        elif isinstance(output, ModelOutput) and threshold is None:
            predicted = classes.encode(Categories(output.classes.labels, output.decided), "predicted")
            positive = output.classes.positive_label
            if positive and len(classes.labels) == 2 and classes.positive == classes.index(positive, "positive"):
                threshold = output.own_threshold
                is_by_costs = threshold is None and output.own_costs == self.options.costs
        elif scores is not None and threshold is not None:
            if scores.min() >= 0 and scores.max() <= 1:
                check_probability_threshold(threshold)
            predicted = decide_by_threshold(scores, classes.positive or 0, threshold)
        elif probabilities is not None:
            check_probability_threshold(threshold)
            threshold = threshold_in_force(classes, threshold, self.costs is not None)
            predicted, is_by_costs = decide(probabilities, classes, threshold, self.costs), threshold is None
        outputs = {"predicted": predicted, "probabilities": probabilities, "scores": scores}
        return self._predictions(None, **outputs, threshold=threshold, is_by_costs=is_by_costs)

    def beside(self, rows: Ints, output: Floats) -> ClassPredictions:
        threshold = self.threshold
        predicted = decide(output, self.classes, threshold, self.costs and self.costs.take(rows))
        decided = {"predicted": predicted, "threshold": threshold, "is_by_costs": threshold is None}
        return self._predictions(rows, probabilities=output, is_fitted_here=True, **decided)

    def perfect(self, rows: Ints) -> ClassPredictions:
        actual = self.actual[rows]
        certain = np.eye(len(self.classes.labels)).take(actual, axis=0)
        return self._predictions(rows, actual, predicted=actual, probabilities=certain)

    def alone(self, rows: Ints) -> ClassPredictions:
        return self._predictions(rows)

    def _predictions(self, rows: Ints | None, actual: Ints | None = None, /, **outputs: Any) -> ClassPredictions:
        if actual is None:
            actual = self.actual if rows is None else self.actual[rows]
        costs = self.costs if rows is None else self.costs and self.costs.take(rows)
        shared = {"classes": self.classes, "costs": costs, "max_fpr": self.options.max_fpr, **self.weighing(rows)}
        return ClassPredictions(actual=actual, **shared, **outputs)

    def doubts(self, output: Output, predictions: ClassPredictions) -> list[Notice]:
        if not isinstance(output, ModelOutput):
            return warn_of_scores(predictions) if "predicted" in output.cells else []
        known = {self.classes.index(label, "labels") for label in output.classes.labels}
        new = [self.classes.labels[own] for own in np.flatnonzero(np.bincount(self.actual)) if own not in known]
        message = (
            f"The model knows no class {quote_all(new)}, so it gets every such row wrong. "
            "Check the spelling, or train on rows that have it."
        )
        return [Notice("unseen_category", message)] if new else []

    def doubts_of_defaults(self, predictions: ClassPredictions) -> list[Notice]:
        return warn_of_labels(predictions) if self.options.labels is None else []


def _labels_of(cells: Cells) -> list[str]:
    labels = cells.keys_of("probabilities")
    if "predicted" not in cells and "scores" not in cells and not labels:
        message = "There is nothing to score. Give `predicted`, `scores` or `probabilities`."
        raise InvalidInputError("predictions_required", message, "predicted")
    if "scores" in cells and labels:
        message = "`scores` and `probabilities` would each rank the rows. Give one of them."
        raise InvalidInputError("conflicting_fields", message, "scores")
    return [*(cells.categories("predicted").levels if "predicted" in cells else ()), *labels]


def _read_ranking(cells: Cells, classes: ClassSet) -> tuple[Floats | None, Floats | None]:
    """The scores and the probabilities. Scores within [0, 1] are probabilities too."""
    if "scores" not in cells:
        return None, _bind_probabilities(cells, classes) if cells.keys_of("probabilities") else None
    scores = cells.numbers("scores")
    require_two_classes(classes, "scores")
    positive = classes.require_positive("one column of scores does not say which class it is for")
    lowest, highest = scores.min(), scores.max()
    # Scores that are all tiny have a sign of their own, not one from rounding.
    if not (lowest >= -ROUNDING_ERROR * highest and 0 <= highest <= 1 + ROUNDING_ERROR):
        return scores, None
    probabilities = np.empty((len(scores), 2))
    np.clip(scores, 0, 1, out=probabilities[:, positive])
    np.subtract(1, probabilities[:, positive], out=probabilities[:, 1 - positive])
    return scores, probabilities


def _bind_probabilities(cells: Cells, classes: ClassSet) -> Floats:
    columns = {label: cells.numbers(f"probabilities.{label}") for label in cells.keys_of("probabilities")}
    by_class = {}
    for label, column in columns.items():
        field = f"probabilities.{label}"
        if len(outside := np.flatnonzero((column < -ROUNDING_ERROR) | (column > 1 + ROUNDING_ERROR))):
            message = (
                f"Row {cells.rows_of(outside)[0]} (counting from 0) gives {quote(label)} a probability of "
                f"{column[outside[0]]:.15g}, outside [0, 1]. Numbers that only rank belong in `scores`."
            )
            raise InvalidInputError("invalid_probabilities", message, field)
        if (index := classes.index(label, field)) in by_class:
            message = f"`probabilities` has two columns for the class {quote(classes.labels[index])}. Give one."
            raise InvalidInputError("duplicate_label", message, field)
        by_class[index] = column
    k = len(classes.labels)
    if k == 2 and len(columns) == 1:
        ((index, column),) = by_class.items()
        by_class[1 - index] = 1 - column
    matrix = np.zeros((len(next(iter(columns.values()))), k))
    for index, column in by_class.items():
        matrix[:, index] = column
    np.clip(matrix, 0, 1, out=matrix)
    sums = matrix.sum(axis=1)
    # Room for probabilities that were rounded to two decimals.
    if len(off := np.flatnonzero(np.abs(sums - 1) > min(0.0051 * k, 0.05))):
        row = cells.rows_of(off)[0]
        lacking = [label for index, label in enumerate(classes.labels) if index not in by_class]
        fix = f"Add the columns of {quote_all(lacking)}." if lacking else "Divide each row by its sum."
        message = f"The probabilities of row {row} (counting from 0) sum to {sums[off[0]]:g}, not 1. {fix}"
        raise InvalidInputError("invalid_probabilities", message, "probabilities")
    return matrix
