"""The process from which task processes are forked. This module is light, so that it can be started first of all."""

import multiprocessing
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import forkserver, resource_tracker

context = multiprocessing.get_context("forkserver")
context.set_forkserver_preload([f"{__package__}.preloading"])


def start_early() -> None:
    """It then does its imports while this process does its own."""
    with passing_on():
        forkserver.ensure_running()


@contextmanager
def passing_on() -> Iterator[None]:
    """Sets what the forkserver, and so every task process, takes over from the calling thread."""
    # Or it would import from the working folder, where a user's `numpy.py` or `random.py` may lie.
    os.environ["PYTHONSAFEPATH"] = "1"
    # First, since starting the tracker unblocks the signals.
    resource_tracker.ensure_running()
    # A signal to the whole group is the worker's to act on: it saves its progress, then kills its tasks.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
