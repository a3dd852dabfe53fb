"""Whether the best trial lies at the end of a range, beyond which a better one may be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from foldwise.core.search.dimensions import Continuous, Steps, Value
from foldwise.core.search.plan import Plan
from foldwise.core.search.protocol import Trial

# A draw hardly ever hits the very end of a range, so this share of it counts as the end.
NEAR = 0.02


@dataclass(frozen=True)
class Edge:
    parameter: str
    value: Value
    end: Literal["low", "high"]
    bound: float


def edges_of_best(plan: Plan, trials: Sequence[Trial]) -> Iterator[Edge]:
    """The best trial is at an edge when it is near the end of a range and no trial was made further out."""
    best = plan.best(trials)
    if best is None:
        return
    space, params = plan.goal.space, plan.params(trials[best])
    shares = space.to_shares([trial.point for trial in trials])
    for (name, dimension), tried in zip(space.dimensions.items(), shares.T, strict=True):
        if not isinstance(dimension, Continuous | Steps) or dimension.low == dimension.high:
            continue
        if tried[best] == tried.min() and (params[name] == dimension.low or tried[best] <= NEAR):
            yield Edge(name, params[name], "low", dimension.low)
        elif tried[best] == tried.max() and (params[name] == dimension.high or tried[best] >= 1 - NEAR):
            yield Edge(name, params[name], "high", dimension.high)
