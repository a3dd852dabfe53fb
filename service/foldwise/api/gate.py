"""Decides whose project a request is in, before a route is chosen or the body is read."""

from dataclasses import dataclass

from fastapi.concurrency import run_in_threadpool
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.api.errors import DATABASE_TROUBLE
from foldwise.api.hosts import KeylessRules, find_caller
from foldwise.api.sessions import COOKIE, SIGN_IN, SIGN_OUT, refuse_cross_site
from foldwise.services.keyring import Keyring
from foldwise.services.keys import any_key_made
from foldwise.services.project import Project

PROBES = ("/healthz", "/readyz")
DOCS_ASSETS = "/static-offline-docs"
# These show nothing that is stored, so a caller who was let in before an outage is let in during it.
_NOTHING_STORED = ("/metrics", "/v1/metrics", "/v1/scores/")


def is_public(path: str) -> bool:
    """Every other path needs a key, so a new route cannot be left open by mistake."""
    return path in (*PROBES, "/docs", "/openapi.json", SIGN_IN, SIGN_OUT) or path.startswith(f"{DOCS_ASSETS}/")


def presented_key(request: HTTPConnection) -> str | None:
    """The one place that knows how a request carries its key."""
    scheme, _, key = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return key.strip() or None
    if COOKIE in request.cookies:
        refuse_cross_site(request)
    return request.cookies.get(COOKIE) or None


@dataclass(frozen=True)
class Gate:
    keyring: Keyring
    rules: KeylessRules

    async def admit(self, request: HTTPConnection) -> Project | None:
        """None on a public path, which a local caller reaches even while the database is down."""
        was_keyless = not self.keyring.needs_key
        project = None if is_public(request.scope["path"]) else await self._find_project(request)
        if was_keyless and self.keyring.needs_key:
            # The first key came to light meanwhile, so the project may have been given without one.
            return await self.admit(request)
        if was_keyless:
            client = find_caller(request.scope)
            refusal = self.rules.refusal(client, request.headers.get("host"), request.headers.get("origin"))
            # The first key may be newer than anything that the keyring has read.
            if refusal and (project or not await run_in_threadpool(any_key_made, self.keyring.default_project.store)):
                raise refusal
        return project

    async def _find_project(self, request: HTTPConnection) -> Project:
        key = presented_key(request)
        try:
            return self.keyring.recall(key) or await run_in_threadpool(self.keyring.look_up, key)
        except DATABASE_TROUBLE:
            if request.scope["path"].startswith(_NOTHING_STORED) and (project := self.keyring.last_known(key)):
                return project
            raise


class Gated:
    def __init__(self, app: ASGIApp, gate: Gate) -> None:
        self._app, self._gate = app, gate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            request.state.project = await self._gate.admit(request)
        await self._app(scope, receive, send)
