"""The refusals and warnings that a caller can act on. Each message names the cause and the fix."""

from dataclasses import dataclass


class FoldwiseError(Exception):
    """`code` is stable and for programs; `location` is the request field at fault."""

    def __init__(self, code: str, message: str, location: str | None = None) -> None:
        # All three go to the base class, so that the error can cross to another process.
        super().__init__(code, message, location)
        self.code = code
        self.message = message
        self.location = location

    def __str__(self) -> str:
        return self.message


class InvalidInputError(FoldwiseError):
    """The request cannot be carried out as it stands."""


class NotFoundError(FoldwiseError):
    """The resource does not exist in this project."""


class ConflictError(FoldwiseError):
    """The resource is in a state that forbids the request."""


class TooLargeError(FoldwiseError):
    """The request's body is over a limit."""


class TooManyError(FoldwiseError):
    """The project has used up its share for now."""


class StorageFullError(FoldwiseError):
    """There is no room to store anything."""


class UnauthorizedError(FoldwiseError):
    """The request has no valid key."""


class ForbiddenError(FoldwiseError):
    """The request comes from a place that is not served."""


class StartupError(Exception):
    """The program cannot start with these settings or this store."""


@dataclass(frozen=True)
class Notice:
    """A warning: the answer stands, but its reader should know this."""

    code: str
    message: str
