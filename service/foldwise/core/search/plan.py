"""A search with its goal. Asking is a pure function of the plan and the trials so far.

trials = []
while batch := plan.ask(trials, count=8):
    trials += [trial.told(score(plan.params(trial))) for trial in batch]
"""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.core.search.dimensions import Value
from foldwise.core.search.protocol import Goal, Search, Trial


@dataclass(frozen=True)
class Plan:
    """`trials` are always all that were asked for, in that order, the pending and the failed ones too."""

    goal: Goal
    search: Search

    @property
    def most_trials(self) -> int:
        return self.search.most_trials(self.goal.space)

    def ask(self, trials: Sequence[Trial], count: int = 1) -> list[Trial]:
        """Up to `count` pending trials, all new. With none, the search is finished or waits for those pending."""
        room = min(count, self.most_trials - len(trials))
        return self.search.propose(self.goal, trials, room) if room > 0 else []

    def is_finished(self, trials: Sequence[Trial]) -> bool:
        spent = len(trials) >= self.most_trials or self.search.ends_early(self.goal, trials)
        return spent and all(trial.status != "pending" for trial in trials)

    def params(self, trial: Trial) -> dict[str, Value]:
        return self.goal.space.params(trial.point)

    def best(self, trials: Sequence[Trial]) -> int | None:
        """The number of the best completed trial; of equals, the first."""
        completed = (number for number, trial in enumerate(trials) if trial.status == "completed")
        return min(completed, key=lambda number: self.goal.loss(trials[number]), default=None)
