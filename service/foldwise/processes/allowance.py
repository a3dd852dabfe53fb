"""What a request may cost inside the API process, where nothing can stop it.

Code that is about to read or compute something first calls `spend` with a generous estimate. If the request would pass
its allowance, it is broken off there and begun again in a call process, where `spend` does nothing. So a request
must store nothing before it calls `commit`, unless storing it twice does no harm.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Any number of requests may each spend this much.
FREE_SECONDS = 0.02
# Only a few at once may spend this much, since they share the interpreter with all others.
MOST_SECONDS = 0.5
_ample_places = threading.Semaphore(2)


class BeyondAllowanceError(Exception):
    """The request belongs in a call process."""


class _Allowance:
    def __init__(self) -> None:
        self.spent = 0.0
        self.is_ample = self.is_lifted = False


_allowance: ContextVar[_Allowance | None] = ContextVar("allowance", default=None)
_on_commit: ContextVar[Callable[[], None] | None] = ContextVar("on_commit", default=None)


@contextmanager
def bounded() -> Iterator[None]:
    token = _allowance.set(allowance := _Allowance())
    try:
        yield
    finally:
        _allowance.reset(token)
        if allowance.is_ample:
            _ample_places.release()


def is_bounded() -> bool:
    """Where it is not, an estimate that takes work to make can be skipped."""
    allowance = _allowance.get()
    return allowance is not None and not allowance.is_lifted


def spend(seconds: float) -> None:
    allowance = _allowance.get()
    if allowance is None or allowance.is_lifted:
        return
    allowance.spent += seconds
    if allowance.spent > MOST_SECONDS:
        raise BeyondAllowanceError
    if allowance.spent > FREE_SECONDS and not allowance.is_ample:
        allowance.is_ample = _ample_places.acquire(blocking=False)
        if not allowance.is_ample:
            raise BeyondAllowanceError


def commit() -> None:
    """From here on the request is neither begun again nor killed, so that a refusal leaves nothing stored."""
    if allowance := _allowance.get():
        allowance.is_lifted = True
    if announce := _on_commit.get():
        announce()


@contextmanager
def announcing_commits(announce: Callable[[], None]) -> Iterator[None]:
    token = _on_commit.set(announce)
    try:
        yield
    finally:
        _on_commit.reset(token)
