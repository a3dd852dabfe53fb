"""Following a run from a request: until it ends, or as server-sent events."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

from sqlalchemy.exc import SQLAlchemyError

from foldwise.errors import FoldwiseError
from foldwise.schemas.runs import UNFINISHED, RunEvent
from foldwise.services.run_watch import RunWatch

# Proxies close a connection that has been silent for a minute or so.
KEEP_ALIVE_SECONDS = 15
LAST_EVENT_ID = "end"


@contextmanager
def _changes_of(watch: RunWatch, run_id: str) -> Iterator[asyncio.Queue[RunEvent | None]]:
    loop, changes = asyncio.get_running_loop(), asyncio.Queue[RunEvent | None]()
    with watch.following(run_id, lambda state: loop.call_soon_threadsafe(changes.put_nowait, state)):
        yield changes


async def wait_for_end(watch: RunWatch, run_id: str, seconds: float) -> None:
    with _changes_of(watch, run_id) as changes, suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while (state := await changes.get()) and state.status in UNFINISHED:
                pass


async def stream_events(watch: RunWatch, run_id: str, admit: Callable[[], Awaitable[object]]) -> AsyncIterator[str]:
    """`admit` is asked before each message, so that a key which is revoked meanwhile gets no more."""
    with _changes_of(watch, run_id) as changes:
        while True:
            message, is_last = ": keep-alive\n\n", False
            with suppress(TimeoutError):
                if (state := await asyncio.wait_for(changes.get(), KEEP_ALIVE_SECONDS)) is None:
                    return
                is_last = state.status not in UNFINISHED
                head = f"event: end\nid: {LAST_EVENT_ID}" if is_last else "event: progress"
                message = f"{head}\ndata: {state.model_dump_json()}\n\n"
            try:
                await admit()
            except (FoldwiseError, SQLAlchemyError):
                return
            yield message
            if is_last:
                return
