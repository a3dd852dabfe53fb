"""How every route reads its request: strictly."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.dependencies.utils import get_flat_params
from fastapi.params import Form, Query
from fastapi.routing import APIRoute
from pydantic_core import from_json

from foldwise.api.errors import ProblemError
from foldwise.errors import InvalidInputError
from foldwise.wording import quote, suggest


class JsonRequest(Request):
    async def json(self) -> Any:
        # Faster than the standard parser, and it refuses half a surrogate pair, which nothing could store.
        try:
            return from_json((await self.body()).removeprefix(b"\xef\xbb\xbf"), cache_strings="keys")
        except ValueError as error:
            raise ProblemError(400, "invalid_json", f"The body is not valid JSON: {error}. Correct it.") from None


class StrictRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        known = [field.alias for field in get_flat_params(self.dependant) if isinstance(field.field_info, Query)]
        takes_json = self.body_field is not None and not isinstance(self.body_field.field_info, Form)

        async def handle_strictly(request: Request) -> Response:
            for name in request.query_params:
                if name not in known:
                    message = f"Unknown query parameter {quote(name)}. {suggest(name, known)}"
                    raise InvalidInputError("unknown_field", message, name)
            if takes_json:
                _require_json(request)
            return await handle(JsonRequest(request.scope, request.receive))

        return handle_strictly


def _require_json(request: Request) -> None:
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type != "application/json":
        detail = "This route takes JSON. Send the header `Content-Type: application/json`."
        raise ProblemError(415, "unsupported_media_type", detail)


def make_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=StrictRoute)
