"""Every error as problem details."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from sqlalchemy.exc import InterfaceError, OperationalError, TimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import compile_path

from foldwise.errors import FoldwiseError
from foldwise.schemas.problem_details import FieldError, ProblemDetails
from foldwise.store.blobs import BlobStoreError
from foldwise.wording import quote, suggest

MEDIA_TYPE = "application/problem+json"
MOST_ERRORS = 20

log = structlog.get_logger()


class ProblemError(HTTPException):
    """For the HTTP layer's own refusals. FastAPI lets only this kind of exception out of reading a body."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status)
        self.problem = ProblemDetails.of(status, code, detail)


def install_error_handlers(app: FastAPI) -> None:
    @app.exception_handler(FoldwiseError)
    async def refused(_: Request, error: FoldwiseError) -> Response:
        return _respond(ProblemDetails.of_error(error))

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        found = error.errors()[:MOST_ERRORS]
        errors = [FieldError(location=_locate(e, error.body), message=_explain(e)) for e in found]
        code = "unknown_field" if any(e["type"] == "unknown_field" for e in found) else "invalid_request"
        return _respond(ProblemDetails.of(422, code, " ".join(f"{e.location}: {e.message}" for e in errors), errors))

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

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_: Request, __: Exception) -> Response:
        return _respond(ProblemDetails.of(400, "bad_request", "The body ended early. Send it again."))

    @app.exception_handler(OperationalError)
    @app.exception_handler(InterfaceError)
    @app.exception_handler(TimeoutError)
    async def unavailable(_: Request, error: Exception) -> Response:
        log.warning("the database failed", error=str(getattr(error, "orig", error)))
        detail = "The database cannot be used at the moment. Try again, with the same `Idempotency-Key` if any."
        return _respond(ProblemDetails.of(503, "database_unavailable", detail), {"Retry-After": "1"})

    @app.exception_handler(BlobStoreError)
    async def unstorable(_: Request, error: Exception) -> Response:
        log.warning("the blob store failed", error=str(error))
        detail = "The service cannot use its files at the moment; its disk may be full. Its log has the cause."
        return _respond(ProblemDetails.of(503, "store_unavailable", detail))

    @app.exception_handler(Exception)
    async def broken(_: Request, error: Exception) -> Response:
        detail = f"Foldwise met a fault of its own ({type(error).__name__}). Its log has the details; report them."
        return _respond(ProblemDetails.of(500, "internal_error", detail))


def _respond(problem: ProblemDetails, headers: Mapping[str, str] | None = None) -> Response:
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def _methods_of(path: str, routes: Mapping[str, Mapping[str, Any]]) -> list[str]:
    matching = [route for route in routes if compile_path(route)[0].match(path)]
    return sorted({method.upper() for route in matching for method in routes[route]})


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
