"""What every search does. A search keeps no state: all that it knows is in the trials that it is shown."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from foldwise.core.search.space import Point, Space

Phase = Literal["warmup", "guided"]
Status = Literal["pending", "completed", "failed"]


@dataclass(frozen=True, slots=True)
class Trial:
    """A candidate and what became of it. Only a completed trial has a value, and that is finite."""

    point: Point
    phase: Phase | None = None
    status: Status = "pending"
    value: float | None = None

    def told(self, value: float | None) -> "Trial":
        """This trial with its result. One that has none, or none that is finite, has failed."""
        if value is None or not math.isfinite(value):
            return Trial(self.point, self.phase, "failed")
        return Trial(self.point, self.phase, "completed", float(value))


@dataclass(frozen=True)
class Goal:
    """Where to search, and for what."""

    space: Space
    direction: Literal["minimize", "maximize"]
    seed: int

    def loss(self, trial: Trial) -> float:
        """Lower is better, and a trial without a value is worse than any other."""
        if trial.value is None:
            return math.inf
        return trial.value if self.direction == "minimize" else -trial.value


class Search(Protocol):
    def most_trials(self, space: Space) -> int: ...

    def ends_early(self, goal: Goal, trials: Sequence[Trial]) -> bool:
        """Whether it has nothing more to try, though it has made fewer trials than it might."""
        return False

    def propose(self, goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
        """Up to `count` new trials, for which `most_trials` leaves room. None, if it must wait or has ended."""
        ...
