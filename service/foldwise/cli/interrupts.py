"""Ctrl-C, and the signals that mean the same."""

import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def interruptible() -> AbstractContextManager[None]:
    """A pipeline's SIGTERM and a closed terminal's SIGHUP then tidy up as Ctrl-C does."""

    def interrupt() -> None:
        raise KeyboardInterrupt

    return _handling(interrupt)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Holds an interrupt back until the end. A second one goes through at once."""
    is_held = False

    def hold() -> None:
        nonlocal is_held
        if is_held:
            raise KeyboardInterrupt
        is_held = True

    with _handling(hold):
        yield
    if is_held:
        raise KeyboardInterrupt


@contextmanager
def _handling(handle: Callable[[], None]) -> Iterator[None]:
    # One that is ignored, as under nohup, stays so.
    heeded = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: handle()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
