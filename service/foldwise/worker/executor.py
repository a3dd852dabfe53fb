"""What runs a run's tasks."""

from concurrent.futures import Future
from typing import Protocol

from foldwise.runs.protocol import Inputs, Task
from foldwise.schemas.problem_details import ProblemDetails


class RunFailedError(Exception):
    """Trying again would end the same way, so the run fails at once."""

    def __init__(self, problem: ProblemDetails) -> None:
        super().__init__(problem.detail)
        self.problem = problem


class ProcessLostError(Exception):
    """The task's process died, perhaps through no fault of the task."""


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks run at once."""

    def submit(self, owner: object, task: Task, inputs: Inputs) -> Future[bytes]:
        """The task's pickled result, or one of the errors above. Owners take turns."""

    def cancel(self, owner: object) -> None:
        """Drops the owner's waiting tasks, and stops its running ones."""

    def close(self) -> None: ...
