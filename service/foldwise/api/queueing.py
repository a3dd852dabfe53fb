"""The line in which requests wait for a child process. It lives on the event loop, so waiting takes no thread."""

import asyncio
import itertools
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

import structlog
from starlette.requests import ClientDisconnect
from starlette.types import Receive

from foldwise.api.errors import ProblemError
from foldwise.errors import TooManyError
from foldwise.processes.supervisor import Cause
from foldwise.wording import count

T = TypeVar("T")

log = structlog.get_logger()


class Line:
    """`size` requests are served at once, and one more if its project would otherwise be shut out.

    The project with the fewest being served goes next, and among equals the one that was served longest ago.
    """

    def __init__(self, size: int, most_waiting: int, patience: float | None = None) -> None:
        self._size, self._most_waiting, self._patience = size, most_waiting, patience
        self._threads = ThreadPoolExecutor(size + 1, "line")
        self._present: Counter[str] = Counter()
        self._served: Counter[str] = Counter()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}
        self._last_turn: dict[str, int] = {}
        self._ticks = itertools.count(1)

    @contextmanager
    def joining(self, project_id: str) -> Iterator[None]:
        """Entered before the body is received, so that one which would be refused is not written to the disk."""
        if self._present[project_id] >= self._size + self._most_waiting:
            message = (
                f"This project has {count(self._most_waiting, 'large request')} waiting, the most allowed "
                "(FOLDWISE_MAX_WAITING_CALLS). Try again when some have been answered."
            )
            raise TooManyError("too_many_calls", message)
        self._present[project_id] += 1
        try:
            yield
        finally:
            self._present[project_id] -= 1

    async def serve(self, project_id: str, receive: Receive, work: Callable[[threading.Event], T]) -> T:
        """Runs `work` on a thread in its turn. The event is set if the client, whose body has been read, hangs up."""
        loop, unwanted = asyncio.get_running_loop(), threading.Event()
        turn, hang_up = loop.create_future(), asyncio.create_task(until_hang_up(receive))
        hang_up.add_done_callback(lambda _: unwanted.set())
        self._waiting.setdefault(project_id, deque()).append(turn)
        self._give_turns()
        try:
            if not turn.done():
                await asyncio.wait([turn, hang_up], timeout=self._patience, return_when=asyncio.FIRST_COMPLETED)
            if hang_up.done():
                raise ClientDisconnect
            if not turn.done():
                detail = (
                    f"The request waited {self._patience:g} seconds behind other large ones, and was not begun "
                    "(FOLDWISE_CALL_WAIT_SECONDS). Try again, or send the work as a run."
                )
                raise ProblemError(503, "service_busy", detail)
            return await loop.run_in_executor(self._threads, copy_context().run, work, unwanted)
        finally:
            hang_up.cancel()
            if turn.done():
                self._served[project_id] -= 1
            else:
                self._waiting[project_id].remove(turn)
            self._give_turns()

    def _give_turns(self) -> None:
        while projects := [project for project, turns in self._waiting.items() if turns]:
            project = min(projects, key=lambda own: (self._served[own], self._last_turn.get(own, 0)))
            if self._served.total() >= self._size + (not self._served[project]):
                return
            self._served[project] += 1
            self._last_turn[project] = next(self._ticks)
            self._waiting[project].popleft().set_result(None)


async def until_hang_up(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def explain_loss(cause: Cause) -> Exception:
    """For a child process that was lost, though its request kept within the caps."""
    if cause == "unwanted":
        return ClientDisconnect()
    log.warning("a request's process was lost", cause=cause)
    what = "was stopped" if cause == "stopped" else "died; the machine may be out of memory"
    detail = f"The process that worked on this request {what}. Try again, with the same `Idempotency-Key` if any."
    return ProblemError(503, "call_interrupted", detail)
