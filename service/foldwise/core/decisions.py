"""From probabilities to classes: by the likeliest, by a threshold or by the least expected loss."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints
from foldwise.core.classes import ClassSet
from foldwise.core.labels import sort_labels
from foldwise.core.order_kernels import pick_least

DEFAULT_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Costs:
    """`matrix[actual, predicted]`, plus each row's own amount in some of its cells."""

    matrix: Floats
    amounts: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def take(self, rows: Ints) -> "Costs":
        return Costs(self.matrix, {cell: amounts[rows] for cell, amounts in self.amounts.items()})

    def incurred(self, actual: Ints, predicted: Ints) -> Floats:
        cells = np.multiply(actual, len(self.matrix), dtype=np.int64)
        cells += predicted
        costs = self.matrix.take(cells)
        for (truth, decision), amounts in self.amounts.items():
            np.add(costs, amounts, out=costs, where=cells == truth * len(self.matrix) + decision)
        return costs

    def expected(self, probabilities: Floats) -> Floats:
        """The loss that each row's probabilities foresee for each decision."""
        losses: Floats = np.einsum("ia,ap->ip", probabilities, self.matrix)
        for (truth, decision), amounts in self.amounts.items():
            losses[:, decision] += probabilities[:, truth] * amounts
        return losses

    def break_even(self, positive: int) -> float | None:
        """Of two classes, the probability above which the positive one has the lesser expected loss."""
        negative = 1 - positive
        false_alarm = self.matrix[negative, positive] - self.matrix[negative, negative]
        miss = self.matrix[positive, negative] - self.matrix[positive, positive]
        if self.amounts or false_alarm < 0 or miss <= 0:
            return None
        return float(false_alarm / (false_alarm + miss))


def threshold_in_force(classes: ClassSet, threshold: float | None, has_costs: bool) -> float | None:
    if threshold is None and not has_costs and len(classes.labels) == 2:
        return DEFAULT_THRESHOLD
    return threshold


def decide_by_threshold(scores: Floats, positive: int, threshold: float) -> Ints:
    return (scores > threshold if positive else scores <= threshold).astype(np.intp)


def decide(probabilities: Floats, classes: ClassSet, threshold: float | None, costs: Costs | None) -> Ints:
    threshold = threshold_in_force(classes, threshold, costs is not None)
    if threshold is not None:
        assert classes.positive is not None
        return decide_by_threshold(probabilities[:, classes.positive], classes.positive, threshold)
    losses = -probabilities if costs is None else costs.expected(probabilities)
    decisions = np.empty(len(losses), dtype=np.int64)
    pick_least(np.ascontiguousarray(losses), _preference(classes), ROUNDING, decisions)
    return decisions


@lru_cache(maxsize=16)
def _preference(classes: ClassSet) -> Ints:
    """A tie goes by name, not by the order of `labels`, and never to the positive class."""
    by_name = [classes.labels.index(label) for label in sort_labels(classes.labels)]
    return np.array(sorted(by_name, key=lambda index: index == classes.positive), dtype=np.int64)
