"""The summary behind every metric that is a mean or a total of one loss a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from foldwise.core.arrays import Floats, ratio, weighted_sum

Rows = TypeVar("Rows")


@dataclass(frozen=True, eq=False)
class Loss:
    total: Floats
    weight: Floats

    @property
    def mean(self) -> Floats:
        return ratio(self.total, self.weight)


def summarise_loss(by_row: Callable[[Rows], Floats]) -> Callable[[Rows], Callable[[Floats], Loss]]:
    def prepare(predictions: Rows) -> Callable[[Floats], Loss]:
        losses = by_row(predictions)
        return lambda mass: Loss(weighted_sum(losses, mass), mass.sum(axis=-1))

    return prepare
