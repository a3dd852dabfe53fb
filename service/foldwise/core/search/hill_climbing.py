"""Moves to the best neighbour until none is better, then starts again elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.core.search.protocol import Goal, Search, Trial
from foldwise.core.search.space import Point, Space
from foldwise.core.seeds import random_stream


@dataclass(frozen=True)
class HillClimbing(Search):
    start: Point
    restarts: int
    trials: int

    def most_trials(self, space: Space) -> int:
        return space.at_most(self.trials)

    def ends_early(self, goal: Goal, trials: Sequence[Trial]) -> bool:
        return not self._needed(goal, trials)

    def propose(self, goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
        taken = {trial.point for trial in trials}
        return [Trial(point) for point in self._needed(goal, trials) if point not in taken][:count]

    def _needed(self, goal: Goal, trials: Sequence[Trial]) -> list[Point]:
        """Retraces the climbs as far as the results reach, and gives the points that the next move depends on."""
        losses = {trial.point: goal.loss(trial) for trial in trials if trial.status != "pending"}
        # What the climbs had seen when they came this far. Later trials must not change where a restart began.
        seen: set[Point] = set()
        stood_on: set[Point] = set()
        here = self.start
        for restart in range(self.restarts + 1):
            while here not in stood_on:
                stood_on.add(here)
                around = [here, *goal.space.neighbors(here)]
                if unknown := [point for point in around if point not in losses]:
                    return unknown
                seen.update(around)
                # Of equals `min` takes the first, so a plateau ends the climb.
                here = min(around, key=losses.__getitem__)
            if len(seen) == goal.space.size:
                break
            here = goal.space.draw(random_stream(goal.seed, "restart", replicate=restart), seen)
        return []
