"""Checks of a spec that several kinds of model share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foldwise.core.features.encoding import MAX_LEVELS
from foldwise.core.models.protocol import Shape, Spec
from foldwise.core.predictions import Task
from foldwise.errors import InvalidInputError

# A fit holds and factorises a square matrix of this side.
MAX_COEFFICIENTS = 4000


@dataclass(frozen=True)
class ChoiceByTask:
    """A field whose values each belong to one task. A task's first value is its default."""

    field: str
    values: Mapping[Task, Sequence[str]]

    def task_of(self, spec: Spec) -> Task | None:
        return next((task for task, values in self.values.items() if spec[self.field] in values), None)

    def settle(self, spec: Spec, task: Task) -> Spec:
        return {**spec, self.field: spec[self.field] or self.values[task][0]}


def check_width(shape: Shape) -> None:
    terms = 1 + sum(1 if levels is None else min(levels - 1, MAX_LEVELS + 1) for levels in shape.levels)
    coefficients = terms * max(1, shape.n_classes - 1)
    if coefficients > MAX_COEFFICIENTS:
        raise InvalidInputError(
            "too_many_terms",
            f"This model would have {coefficients:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}. "
            "`exclude` the text columns that have the most levels, or use a tree.",
            "model",
        )
