"""Every point of a finite space, in order."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.core.search.protocol import Goal, Search, Trial
from foldwise.core.search.space import Space


@dataclass(frozen=True)
class Grid(Search):
    def most_trials(self, space: Space) -> int:
        assert space.size is not None
        return space.size

    def propose(self, goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
        return [Trial(goal.space.point_at(place)) for place in range(len(trials), len(trials) + count)]
