"""What a metric declares about itself.

A metric is a formula over a summary of the rows, such as the confusion counts. A `Summariser` does
the work that no weighting changes (sorting, say) once; the function that it returns takes weights with
any leading axes, so one formula serves the point value, the baselines and every bootstrap replicate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from foldwise.core.arrays import Floats
from foldwise.core.predictions import Task

Summary = TypeVar("Summary")
Summariser = Callable[[Any], Callable[[Floats], Summary]]
Direction = Literal["minimize", "maximize"]

UNIT = (0.0, 1.0)
SIGNED_UNIT = (-1.0, 1.0)
NON_NEGATIVE = (0.0, None)
UNBOUNDED = (None, None)


class UndefinedError(Exception):
    """These predictions give a metric no value, whatever their weights. The message says why."""


def _out_of_range(_: object) -> str:
    return "The numbers are too large or too small to compute it in double precision. Rescale them."


def _always(_: object) -> bool:
    return True


@dataclass(frozen=True, eq=False, kw_only=True)
class Metric(Generic[Summary]):
    name: str
    task: Task
    direction: Direction | None
    bounds: tuple[float | None, float | None]
    inputs: tuple[str, ...]
    formula: str
    summariser: Summariser[Summary]
    # NaN where the metric is undefined; `why_undefined` then names the cause.
    compute: Callable[[Summary], Floats]
    why_undefined: Callable[[Summary], str] = _out_of_range
    # Whether a report has it unasked.
    is_offered: Callable[[Any], bool] = _always
    # Of an average over classes, those that it leaves out because they have no value.
    left_out: Callable[[Summary], list[str]] | None = None
    # Whether the choice of the positive class changes it.
    is_of_positive_class: bool = False
    # Of a regression metric, the constant prediction that does best on given values and weights.
    best_constant: Callable[[Floats, Floats], float] | None = None
