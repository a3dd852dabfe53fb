"""Gives each request an id, an answer whatever goes wrong, a line in the log and a place in the metrics."""

import re
import secrets
import time
from collections.abc import Callable

import structlog
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api.errors import answer
from foldwise.api.gate import PROBES

REQUEST_ID = "X-Request-ID"
# In the scope of a HEAD, which is routed as a GET.
SENT_METHOD = "foldwise.sent_method"
_USABLE_ID = re.compile(r"[A-Za-z0-9_.:=+/-]{1,128}")
_ROUTINE = (*PROBES, "/metrics")

log = structlog.get_logger()


class Observed:
    def __init__(self, app: ASGIApp, count: Callable[[str, str | None, int, float], None]) -> None:
        """`count` takes a request's method, route, status and seconds."""
        self._app, self._count = app, count

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        given = Headers(scope=scope).get(REQUEST_ID, "")
        request_id = given if _USABLE_ID.fullmatch(given) else f"req_{secrets.token_hex(12)}"
        began = time.perf_counter()
        has_started = False

        async def send_with_id(message: Message) -> None:
            nonlocal has_started
            if message["type"] == "http.response.start":
                has_started = True
                headers = MutableHeaders(scope=message)
                headers[REQUEST_ID] = request_id
                self._record(scope, message["status"], headers.get("location"), time.perf_counter() - began)
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            try:
                await self._app(scope, receive, send_with_id)
            except Exception as error:
                if has_started:
                    raise
                await answer(error)(scope, receive, send_with_id)

    def _record(self, scope: Scope, status: int, location: str | None, seconds: float) -> None:
        """Neither the query nor a header is logged: they hold users' text and keys."""
        method = scope.get(SENT_METHOD, scope["method"])
        self._count(method, getattr(scope.get("route"), "path", None), status, seconds)
        project = scope.get("state", {}).get("project")
        known = {"project_id": project and project.id, "location": location, "client": (scope["client"] or [None])[0]}
        (log.debug if status == 200 and scope["path"] in _ROUTINE else log.info)(
            "request",
            method=method,
            path=scope["path"][:200],
            status=status,
            ms=round(seconds * 1000, 1),
            **{name: value for name, value in known.items() if value},
        )
