"""The truth of a task for which models can be trained."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

from foldwise.core.arrays import Floats, Ints, are_equal
from foldwise.core.lazy import cached_property
from foldwise.scoring.task import P, Truth


@dataclass(frozen=True, eq=False)
class TrainedTruth(Truth[P]):
    weights: Floats
    # How many rows each row stands for, where the request says.
    frequencies: Floats | None

    @abstractmethod
    def beside(self, rows: Ints, output: Floats) -> P:
        """These rows with what a model that was fitted to this truth gives for them. That needs no checking."""

    @abstractmethod
    def perfect(self, rows: Ints) -> P:
        """These rows with their own targets."""

    @abstractmethod
    def alone(self, rows: Ints) -> P:
        """These rows with no predictions that are worth reading, which is enough to choose a constant by."""

    @cached_property
    def _are_equal(self) -> bool:
        return are_equal(self.weights)

    def weighing(self, rows: Ints | None) -> dict[str, Any]:
        """The `weights` and `copies` of these rows, or of all."""
        if rows is None:
            return {"weights": self.weights, "copies": self.frequencies}
        weights = (
            self.weights[: len(rows)] if self._are_equal and len(rows) <= len(self.weights) else self.weights[rows]
        )
        return {"weights": weights, "copies": None if self.frequencies is None else self.frequencies[rows]}
