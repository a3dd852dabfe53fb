"""What runs a run's tasks."""

from concurrent.futures import Future
from typing import TYPE_CHECKING, Protocol

from foldwise.runs.protocol import Task
from foldwise.schemas.problem_details import ProblemDetails

if TYPE_CHECKING:
    # A task process needs the errors below, and no database.
    from foldwise.store.queue import Claim


class RunFailedError(Exception):
    """Trying again would end the same way, so the run fails at once."""

    def __init__(self, problem: ProblemDetails) -> None:
        super().__init__(problem.detail)
        self.problem = problem


class ProcessLostError(Exception):
    """The task's process died or was stopped, perhaps through no fault of the task."""


class Executor(Protocol):
    @property
    def capacity(self) -> int:
        """How many tasks can run at once, now."""

    def submit(self, claim: "Claim", task: Task) -> Future[bytes]:
        """The task's pickled result, a `BlobStoreError`, or one of the errors above. Runs take turns."""

    def cancel(self, claim: "Claim") -> None:
        """Drops the run's waiting tasks, and stops its running ones if it can."""

    def close(self) -> None: ...
