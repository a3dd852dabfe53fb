"""Every error as problem details."""

import json
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from foldwise.errors import FoldwiseError
from foldwise.schemas.problem_details import FieldError, ProblemDetails
from foldwise.wording import quote, suggest

MEDIA_TYPE = "application/problem+json"
MOST_ERRORS = 20
DATABASE_TROUBLE = (OperationalError, InterfaceError, InternalError, TimeoutError)

_HEADERS_OF = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "5"}, 503: {"Retry-After": "1"}}
# The system's words, which the blob store and PostgreSQL pass on without a number, and then SQLite's.
_NO_ROOM = re.compile("no space left on device|quota exceeded|file too large|database or disk is full", re.IGNORECASE)

log = structlog.get_logger()


class ProblemError(HTTPException):
    """For the HTTP layer's own refusals."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status)
        self.problem = ProblemDetails.of(status, code, detail)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        return _respond(describe(error))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        if isinstance(error, ProblemError):
            return _respond(error.problem)
        path, status = request.scope["path"], HTTPStatus(error.status_code)
        routes = app.openapi()["paths"]
        details = {
            404: lambda: f"There is no route {quote(path)}. {suggest(path, routes)}",
            405: lambda: f"The route {quote(path)} does not take {request.method}. `/docs` shows what it takes.",
        }
        detail = details.get(status, lambda: str(error.detail))()
        headers = dict(error.headers or {})
        # Starlette names only the methods of the first route on the path.
        if status == 405 and (methods := _methods_of(path, routes)):
            headers["Allow"] = ", ".join(methods)
        return _respond(ProblemDetails.of(status, status.name.lower(), detail), headers)


def describe(error: FoldwiseError | RequestValidationError) -> ProblemDetails:
    """Of a refusal, which the caller can mend."""
    if isinstance(error, FoldwiseError):
        return ProblemDetails.of_error(error)
    found = error.errors()[:MOST_ERRORS]
    errors = [FieldError(location=_locate(e, error.body), message=_explain(e)) for e in found]
    code = "unknown_field" if any(e["type"] == "unknown_field" for e in found) else "invalid_request"
    return ProblemDetails.of(422, code, " ".join(f"{e.location}: {e.message}" for e in errors), errors)


def answer(error: Exception) -> Response:
    """For what no handler took, be it from a route or from before there was one."""
    if isinstance(error, FoldwiseError):
        problem = ProblemDetails.of_error(error)
    elif isinstance(error, ClientDisconnect):
        problem = ProblemDetails.of(400, "bad_request", "The body ended early. Send it again.")
    elif isinstance(error, (*DATABASE_TROUBLE, OSError)):
        cause = str(getattr(error, "orig", error))
        log.warning("the store failed", error=cause)
        problem = _describe_trouble(error, cause)
    else:
        log.error("a request failed", exc_info=error)
        detail = (
            f"Foldwise met a fault of its own ({type(error).__name__}). Its log has the details, under this "
            "reply's `X-Request-ID`; report them."
        )
        problem = ProblemDetails.of(500, "internal_error", detail)
    return _respond(problem)


def _describe_trouble(error: Exception, cause: str) -> ProblemDetails:
    advice = "Try again, with the same `Idempotency-Key` if any."
    if _NO_ROOM.search(cause):
        detail = f"The service's disk is full. Delete datasets, models or runs, or give it more room. {advice}"
        return ProblemDetails.of(507, "insufficient_storage", detail)
    if isinstance(error, OSError):
        detail = f"The service cannot use its files at the moment. Its log has the cause. {advice}"
        return ProblemDetails.of(503, "store_unavailable", detail)
    return ProblemDetails.of(503, "database_unavailable", f"The database cannot be used at the moment. {advice}")


def _respond(problem: ProblemDetails, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**_HEADERS_OF.get(problem.status, {}), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def _methods_of(path: str, routes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    matching = [path] if path in routes else [route for route in routes if compile_path(route)[0].match(path)]
    methods = {method.upper() for route in matching for method in routes[route]}
    return sorted(methods | {"HEAD"} if "GET" in methods else methods)


def _locate(error: Mapping[str, Any], body: Any) -> str:
    """As the caller would write it, such as `model.max_depth` or `scores[1]`."""
    path: Sequence[str | int] = error["loc"]
    location, node = "", body if path[0] == "body" else None
    for place, step in enumerate(path[1:], start=2):
        # Pydantic puts a union's tag in the path, though the request has no such level.
        if isinstance(node, dict) and step == node.get("kind") and (place < len(path) or step not in node):
            continue
        location += f"[{step}]" if isinstance(step, int) else f".{step}"
        try:
            node = node[step]  # type: ignore[index]
        except (KeyError, IndexError, TypeError):
            node = None
    return location.removeprefix(".") + ".kind" * error["type"].startswith("union_tag") or str(path[0])


def _explain(error: Mapping[str, Any]) -> str:
    if error["type"] == "union_tag_invalid":
        known = [tag.strip(" '") for tag in error["ctx"]["expected_tags"].split(",")]
        return f"Unknown kind {quote(error['ctx']['tag'])}. {suggest(error['ctx']['tag'], known)}"
    if error["type"] in ("union_tag_not_found", "missing"):
        return "This is required."
    if error["type"] in ("model_type", "model_attributes_type"):
        return "This must be a JSON object."
    message, value = str(error["msg"]), error.get("input")
    if isinstance(value, str | int | float) and error["type"] != "invalid_value":
        shown = quote(value) if isinstance(value, str) else quote(json.dumps(value)).strip("'")
        return f"{message.removesuffix('.')}; got {shown}."
    return message if message.endswith((".", "?")) else f"{message}."
