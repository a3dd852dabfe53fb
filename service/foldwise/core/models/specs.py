"""Checks of a spec that several kinds of model share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foldwise.core.models.protocol import Spec
from foldwise.core.predictions import Task


@dataclass(frozen=True)
class ChoiceByTask:
    """A field whose values each belong to one task. A task's first value is its default."""

    field: str
    values: Mapping[Task, Sequence[str]]

    def task_of(self, spec: Spec) -> Task | None:
        return next((task for task, values in self.values.items() if spec[self.field] in values), None)

    def settle(self, spec: Spec, task: Task) -> Spec:
        return {**spec, self.field: spec[self.field] or self.values[task][0]}
