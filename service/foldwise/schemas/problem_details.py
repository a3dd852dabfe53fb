"""Errors, as RFC 9457 has them."""

from http import HTTPStatus
from typing import Self

from pydantic import Field

from foldwise.errors import (
    ConflictError,
    FoldwiseError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    StorageFullError,
    TooLargeError,
    TooManyError,
    UnauthorizedError,
)
from foldwise.schemas.base import Reply

_STATUS_OF = {
    UnauthorizedError: 401,
    ForbiddenError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    InvalidInputError: 422,
    TooManyError: 429,
    StorageFullError: 507,
}


class FieldError(Reply):
    location: str = Field(description="The field at fault, such as `model.max_depth` or `scores[1]`.")
    message: str


class ProblemDetails(Reply):
    type: str
    title: str
    status: int
    code: str = Field(description="Stable, and for programs.")
    detail: str = Field(description="The cause and the fix.")
    errors: list[FieldError]

    @classmethod
    def of(cls, status: int, code: str, detail: str, errors: list[FieldError] | None = None) -> Self:
        title = HTTPStatus(status).phrase
        return cls(type="about:blank", title=title, status=status, code=code, detail=detail, errors=errors or [])

    @classmethod
    def of_error(cls, error: FoldwiseError) -> Self:
        errors = [FieldError(location=error.location or "body", message=error.message)]
        status = next((status for kind, status in _STATUS_OF.items() if isinstance(error, kind)), 500)
        return cls.of(status, error.code, error.message, errors if error.location or status == 422 else [])
