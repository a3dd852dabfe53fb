"""Runs the API and the worker until a signal stops them. Each is imported only if it is to run."""

import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import structlog

from foldwise.api.hosts import KeylessRules, is_loopback
from foldwise.cli.opening import opened_store
from foldwise.errors import StartupError
from foldwise.quota import count_cores
from foldwise.services.keys import any_key_made
from foldwise.store.store import Store

log = structlog.get_logger()


def run_service(host: str, port: int, processes: int | None, allow_unauthenticated: bool) -> None:
    stop = _stop_on_signals()
    with opened_store() as store:
        if not (is_loopback(host) or any_key_made(store)):
            _check_exposure(host, allow_unauthenticated)
        store.database.keep_reserve()
        with loading():
            from foldwise.api.server import Server

            rules = KeylessRules(allow_unauthenticated, store.settings.allowed_hosts, store.settings.cors_origins)
            server = Server(store, host, port, rules, stop)
            worker = nullcontext() if processes == 0 else make_worker(store, processes)
        with worker:
            server.run()


def run_worker(processes: int | None) -> None:
    stop = _stop_on_signals()
    with opened_store() as store:
        with loading():
            worker = make_worker(store, processes)
        with worker:
            log.info("the worker is running")
            stop.wait()


def _check_exposure(host: str, is_allowed: bool) -> None:
    danger = f"No API key has been made, so whoever can reach {host!r} could read and delete everything."
    if not is_allowed:
        advice = "Make one with `foldwise keys create --project NAME`, or pass --allow-unauthenticated."
        raise StartupError(f"{danger} {advice}")
    log.warning(danger)


def make_worker(store: Store, processes: int | None) -> AbstractContextManager[None]:
    from foldwise.worker.worker import running_worker

    return running_worker(store, store.settings, processes or count_cores())


def _stop_on_signals() -> threading.Event:
    stop = threading.Event()
    # uvicorn raises the signal again once it has stopped; these keep that from cutting the worker short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


@contextmanager
def loading() -> Iterator[None]:
    """Modules and schemas stay for good, so the collector need not walk them, either now or during a request."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
