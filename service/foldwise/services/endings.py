"""Tells waiting requests when their runs end, with one query for all of them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog
from sqlalchemy.exc import SQLAlchemyError

from foldwise.store import runs
from foldwise.store.store import Store

LOOK_EVERY_SECONDS = 1

log = structlog.get_logger()


class Endings:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[Callable[[], object], str] = {}
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closed = False
        store.changes.subscribe(self._wake.set)
        threading.Thread(target=self._watch, name="endings", daemon=True).start()

    @contextmanager
    def awaiting(self, run_id: str, notify: Callable[[], object]) -> Iterator[None]:
        """While inside, `notify` is called from another thread once the run has ended or the service stops."""
        with self._lock:
            self._waiting[notify] = run_id
            if self._closed:
                notify()
        self._wake.set()
        try:
            yield
        finally:
            with self._lock:
                del self._waiting[notify]

    def close(self) -> None:
        self._closed = True
        self._wake.set()
        self._notify(lambda _: True)

    def _watch(self) -> None:
        while not self._closed:
            self._wake.wait(LOOK_EVERY_SECONDS)
            self._wake.clear()
            try:
                self._look()
            except SQLAlchemyError as error:
                log.warning("cannot look for runs that have ended", error=str(error))

    def _look(self) -> None:
        with self._lock:
            awaited = set(self._waiting.values())
        if awaited and not self._closed:
            with self._store.database.read() as connection:
                ended = awaited - runs.unfinished_among(connection, awaited)
            self._notify(ended.__contains__)

    def _notify(self, is_due: Callable[[str], bool]) -> None:
        with self._lock:
            for notify, run_id in self._waiting.items():
                if is_due(run_id):
                    notify()
