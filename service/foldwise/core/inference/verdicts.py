"""From intervals to decisions."""

from collections.abc import Iterable, Sequence
from typing import Literal

from foldwise.core.metrics.metric import Direction

PairVerdict = Literal["better", "equivalent", "non_inferior", "worse", "inconclusive"]
Verdict = Literal["pass", "fail", "inconclusive"]
Ends = tuple[float, float]


def judge_pair(difference: Ends | None, direction: Direction, margin: float) -> PairVerdict:
    """Of a against b, given the interval of a - b."""
    if difference is None:
        return "inconclusive"
    lower, upper = difference if direction == "maximize" else (-difference[1], -difference[0])
    if lower > 0:
        return "better"
    if -margin <= lower and upper <= margin:
        return "equivalent"
    if lower > -margin:
        return "non_inferior"
    return "worse" if upper < 0 else "inconclusive"


def as_gate(verdict: PairVerdict) -> Verdict:
    """How a pair counted in the stored comparisons whose pairs have no `gate`."""
    return "fail" if verdict == "worse" else "inconclusive" if verdict == "inconclusive" else "pass"


def judge_criterion(difference: Ends | None, direction: Direction, margin: float) -> Verdict:
    """A candidate that is worse, but perhaps by less than the margin, has not been shown to fail."""
    if judge_pair(difference, direction, margin) not in ("worse", "inconclusive"):
        return "pass"
    is_beyond = difference and (difference[1] if direction == "maximize" else -difference[0]) < -margin
    return "fail" if is_beyond else "inconclusive"


def judge_requirement(interval: Ends | None, at_least: float | None, at_most: float | None) -> Verdict:
    if interval is None:
        return "inconclusive"
    lower, upper = interval
    floor, ceiling = -float("inf") if at_least is None else at_least, float("inf") if at_most is None else at_most
    if floor <= lower and upper <= ceiling:
        return "pass"
    return "fail" if upper < floor or lower > ceiling else "inconclusive"


def judge_all(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return "fail" if "fail" in found else "inconclusive" if "inconclusive" in found else "pass"


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjustment over those that exist."""
    ascending = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, index) in enumerate(ascending):
        adjusted[index] = highest = max(highest, min(1.0, (len(ascending) - rank) * p))
    return adjusted
