"""What the client raises. All that an error holds goes to its base class, so that it can cross to another process."""

from foldwise.schemas.problem_details import ProblemDetails
from foldwise.schemas.runs import RunBase


class ClientError(Exception):
    """The service gave no usable answer. It is also the base of the other errors."""

    def __str__(self) -> str:
        return str(self.args[0])


class ApiError(ClientError):
    """The service refused a request. `request_id` finds it in the service's log."""

    def __init__(self, problem: ProblemDetails, request_id: str | None = None) -> None:
        super().__init__(problem, request_id)
        self.problem, self.request_id = problem, request_id
        self.status, self.code = problem.status, problem.code

    def __str__(self) -> str:
        return f"{self.problem.detail} [{self.status} {self.code}]"


class RunError(ClientError):
    """A run failed or was cancelled. `problem` is None for a cancelled one."""

    def __init__(self, run: RunBase) -> None:
        super().__init__(run)
        self.run, self.problem = run, run.error
        self.code = run.error.code if run.error else str(run.status)

    def __str__(self) -> str:
        if self.problem is None:
            return f"The run {self.run.id} was {self.run.status}."
        return f"The run {self.run.id} failed: {self.problem.detail} [{self.code}]"
