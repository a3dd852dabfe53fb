"""Runs the API and the worker until a signal stops them."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext

import structlog
import typer
from pydantic import ValidationError

from foldwise.api.server import Server
from foldwise.errors import StartupError
from foldwise.logs import configure_logs
from foldwise.settings import Settings
from foldwise.store.store import Store
from foldwise.wording import suggest
from foldwise.worker.worker import running_worker

log = structlog.get_logger()


def run_service(host: str, port: int, processes: int | None) -> None:
    with _opened() as (settings, store, stop):
        server = Server(store, host, port, stop)
        if host not in ("127.0.0.1", "::1", "localhost"):
            log.warning(f"There is no authentication: whoever can reach {host} can read and delete everything.")
        with nullcontext() if processes == 0 else running_worker(store, settings, processes or _cores()):
            server.run()


def run_worker(processes: int | None) -> None:
    with _opened() as (settings, store, stop), running_worker(store, settings, processes or _cores()):
        log.info("the worker is running")
        stop.wait()


@contextmanager
def _opened() -> Iterator[tuple[Settings, Store, threading.Event]]:
    configure_logs()
    stop = threading.Event()
    # uvicorn raises the signal again once it has stopped; these keep that from cutting the worker short.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    try:
        settings = _read_settings()
        store = Store.open(settings)
    except StartupError as error:
        typer.echo(f"foldwise: {error}", err=True)
        raise typer.Exit(1) from None
    with closing(store):
        yield settings, store, stop


def _read_settings() -> Settings:
    known = [f"FOLDWISE_{field.upper()}" for field in Settings.model_fields]
    for name in os.environ:
        if name.startswith("FOLDWISE_") and name not in known:
            log.warning(f"{name} is not a setting, and is ignored. {suggest(name, known)}")
    try:
        return Settings()
    except ValidationError as error:
        faults = (f"FOLDWISE_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors())
        raise StartupError(" ".join(faults)) from None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
