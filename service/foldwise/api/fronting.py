"""What proxies, monitors and other sites' pages expect of a service: a path prefix, HEAD and CORS."""

from fastapi import FastAPI
from starlette.datastructures import MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foldwise.api.files import WARNINGS_HEADER
from foldwise.api.observing import REQUEST_ID, SENT_METHOD
from foldwise.settings import Settings

# FastAPI writes the links in these two itself, under the scope's `root_path`.
_SELF_LINKING = ("/docs", "/openapi.json")
_EXPOSED = ("Location", "Retry-After", "Content-Disposition", REQUEST_ID, WARNINGS_HEADER)


def add_front(app: FastAPI, settings: Settings) -> None:
    """Call it after all other middleware is added, which then sees neither the prefix nor HEAD."""
    app.add_middleware(HeadAsGet)
    if settings.path_prefix:
        app.add_middleware(Prefixed, settings.path_prefix)
    if settings.cors_origins:
        # Credentials are not allowed, so a page needs a key of its own and cannot use the sign-in cookie.
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=_EXPOSED,
        )


class Prefixed:
    """Takes a path with or without the prefix, since some proxies strip it and probes do not know it."""

    def __init__(self, app: ASGIApp, prefix: str) -> None:
        self._app, self._prefix = app, prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        path = scope["path"]
        if f"{path}/".startswith(f"{self._prefix}/"):
            path = path.removeprefix(self._prefix) or "/"

        async def send_under_prefix(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("location", "").startswith("/"):
                    headers["location"] = self._prefix + headers["location"]
            await send(message)

        root_path = self._prefix if path in _SELF_LINKING else ""
        await self._app({**scope, "path": path, "root_path": root_path}, receive, send_under_prefix)


class HeadAsGet:
    """The reply ends with its headers. To a route that streams, the caller has then hung up."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "HEAD":
            await self._app(scope, receive, send)
            return

        async def send_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                await send(message)
                await send({"type": "http.response.body"})

        await self._app({**scope, "method": "GET", SENT_METHOD: "HEAD"}, receive, send_headers)
