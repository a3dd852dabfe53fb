"""Every request begins in the API process, within an allowance. One that passes it begins again in a call process."""

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from foldwise.api import json_bodies
from foldwise.api.calls import Calls
from foldwise.processes.allowance import BeyondAllowanceError, bounded, is_bounded
from foldwise.services.project import Project

Handler = Callable[[Request], Coroutine[Any, Any, Response]]


class _RecordingRequest(Request):
    """Keeps what has been read of its body, so that a call process can be given the whole."""

    def __init__(self, original: Request, largest_body: int) -> None:
        super().__init__(original.scope, original.receive)
        self._unread, self._largest_body = original.stream(), largest_body
        self._read: list[bytes] = []

    async def stream(self) -> AsyncGenerator[bytes]:
        size = 0
        async for chunk in self._unread:
            if is_bounded():
                self._read.append(chunk)
                if (size := size + len(chunk)) > self._largest_body:
                    raise BeyondAllowanceError
            yield chunk

    async def replay(self) -> AsyncIterator[bytes]:
        yield b"".join(self._read)
        async for chunk in self._unread:
            yield chunk


class BoundedRoute(APIRoute):
    # It is validated on the event loop, where each wrong value costs microseconds.
    largest_body = 32 * 1024

    def get_own_handler(self) -> Handler:
        """What answers the request, in whichever process."""
        return super().get_route_handler()

    def get_route_handler(self) -> Handler:
        handle = self.get_own_handler()

        async def handle_bounded(original: Request) -> Response:
            request = _RecordingRequest(original, self.largest_body)
            return await _answer(request, lambda: handle(request), request.replay, None)

        return handle_bounded


async def answer_with(request: Request, endpoint: Callable[[Project], Response]) -> Response:
    """As a route would, for a request whose body has been dealt with. `endpoint` must be picklable."""

    async def no_body() -> AsyncIterator[bytes]:
        yield b""

    return await _answer(request, lambda: run_in_threadpool(endpoint, request.state.project), no_body, endpoint)


async def _answer(
    request: Request,
    here: Callable[[], Awaitable[Response]],
    body: Callable[[], AsyncIterator[bytes]],
    endpoint: Callable[[Project], Response] | None,
) -> Response:
    # A call process has none, and nor has the command line, whose one user can stop it.
    calls: Calls | None = request.app.state.calls
    if calls is None:
        return await here()
    with suppress(BeyondAllowanceError), bounded():
        return await here()
    return await calls.answer(request, json_bodies.within_limit(request, body()), endpoint)
