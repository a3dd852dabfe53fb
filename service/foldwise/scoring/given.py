"""Predictions that were made elsewhere, checked and bound to their classes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs, decide, decide_by_threshold, threshold_in_force
from foldwise.core.labels import Categories
from foldwise.core.predictions import ClassPredictions
from foldwise.errors import InvalidInputError
from foldwise.schemas.reports import Classes
from foldwise.scoring.rules import check_probability_threshold, require_two_classes
from foldwise.wording import quote, quote_all

# How far single precision may carry a probability outside [0, 1].
ROUNDING_ERROR = 1e-6


@dataclass(frozen=True, eq=False)
class GivenClasses:
    predicted: Categories | None = None
    scores: Floats | None = None
    probabilities: Mapping[str, Floats] | None = None

    def __post_init__(self) -> None:
        if self.predicted is None and self.scores is None and not self.probabilities:
            message = "There is nothing to score. Give `predicted`, `scores` or `probabilities`."
            raise InvalidInputError("predictions_required", message, "predicted")
        if self.scores is not None and self.probabilities:
            message = "`scores` and `probabilities` would each rank the rows. Give one of them."
            raise InvalidInputError("conflicting_fields", message, "scores")

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys([*(self.predicted.levels if self.predicted else ()), *(self.probabilities or ())]))


def bind_predictions(
    given: GivenClasses, actual: Categories, weights: Floats, classes: ClassSet, costs: Costs | None, options: Classes
) -> ClassPredictions:
    scores, threshold, probabilities = given.scores, options.threshold, None
    if scores is not None:
        require_two_classes(classes, "scores")
        positive = classes.require_positive("one column of scores does not say which class it is for")
        lowest, highest = scores.min(), scores.max()
        # Scores that are all tiny have a sign of their own, not one from rounding.
        if lowest >= -ROUNDING_ERROR * highest and 0 <= highest <= 1 + ROUNDING_ERROR:
            probabilities = np.empty((len(scores), 2))
            np.clip(scores, 0, 1, out=probabilities[:, positive])
            np.subtract(1, probabilities[:, positive], out=probabilities[:, 1 - positive])
    elif given.probabilities:
        probabilities = _bind_probabilities(given.probabilities, classes)

    predicted = None
    if given.predicted is not None:
        if threshold is not None:
            message = "`predicted` and `threshold` would each decide the classes. Give one of them."
            raise InvalidInputError("conflicting_fields", message, "threshold")
        predicted = classes.encode(given.predicted, "predicted")
    elif scores is not None and threshold is not None:
        if lowest >= 0 and highest <= 1:
            check_probability_threshold(threshold)
        predicted = decide_by_threshold(scores, positive, threshold)
    elif probabilities is not None:
        check_probability_threshold(threshold)
        threshold = threshold_in_force(classes, threshold, costs is not None)
        predicted = decide(probabilities, classes, threshold, costs)

    return ClassPredictions(
        classes=classes,
        actual=classes.encode(actual, "labels"),
        predicted=predicted,
        probabilities=probabilities,
        scores=scores,
        weights=weights,
        costs=costs,
        threshold=threshold,
        is_by_costs=given.predicted is None and probabilities is not None and threshold is None,
        max_fpr=options.max_fpr,
    )


def _bind_probabilities(columns: Mapping[str, Floats], classes: ClassSet) -> Floats:
    by_class = {}
    for label, column in columns.items():
        field = f"probabilities.{label}"
        if len(outside := np.flatnonzero((column < -ROUNDING_ERROR) | (column > 1 + ROUNDING_ERROR))):
            message = (
                f"Row {outside[0]} (counting from 0) gives {quote(label)} a probability of "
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
        lacking = [label for index, label in enumerate(classes.labels) if index not in by_class]
        fix = f"Add the columns of {quote_all(lacking)}." if lacking else "Divide each row by its sum."
        message = f"The probabilities of row {off[0]} (counting from 0) sum to {sums[off[0]]:g}, not 1. {fix}"
        raise InvalidInputError("invalid_probabilities", message, "probabilities")
    return matrix
