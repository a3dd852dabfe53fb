"""The summary behind every metric that is a mean or a total of one loss a row."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from foldwise.core.arrays import Floats, ratio
from foldwise.core.metrics.metric import Recipe, Tally

Rows = TypeVar("Rows")


@dataclass(frozen=True, eq=False)
class Loss:
    total: Floats
    weight: Floats

    @property
    def mean(self) -> Floats:
        return ratio(self.total, self.weight)


def summarise_loss(by_row: Callable[[Rows], Floats]) -> Callable[[Rows], Recipe[Loss]]:
    return lambda predictions: sum_ratio(by_row(predictions))


def sum_ratio(numerators: Floats, denominators: Floats | None = None) -> Recipe[Loss]:
    return Recipe([Tally(numerators), Tally(denominators)], lambda total, weight: Loss(total[..., 0], weight[..., 0]))
