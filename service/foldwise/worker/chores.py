"""What a worker does by the clock, beside its runs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

STOP_SECONDS = 3

log = structlog.get_logger()


@contextmanager
def repeating(name: str, chore: Callable[[], None], seconds: float) -> Iterator[None]:
    """Does the chore now, and again after each pause. It must bear being cut short when the process ends."""
    stopping = threading.Event()

    def repeat() -> None:
        while not stopping.is_set():
            try:
                chore()
            except Exception as error:
                log.warning(f"{name} failed; retrying", error=str(error))
            stopping.wait(seconds)

    thread = threading.Thread(target=repeat, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(STOP_SECONDS)
