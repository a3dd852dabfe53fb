"""Wakes this process's threads when any process queues or ends a run."""

import threading
from collections.abc import Callable

import structlog

from foldwise.store.database import CHANNEL, Database

POLL_SECONDS = 0.025
RETRY_SECONDS = 1

log = structlog.get_logger()


class Changes:
    """A wake-up is a hint. It may come for nothing or be missed, so listeners also look by the clock."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="changes", daemon=True)

    def subscribe(self, listener: Callable[[], None]) -> None:
        self._database.local_listeners.append(listener)
        if self._thread.ident is None and (self._database.is_sqlite or self._database.listens):
            self._thread.start()

    def close(self) -> None:
        self._closed.set()
        if self._thread.is_alive():
            self._thread.join(timeout=2)

    def _watch(self) -> None:
        while not self._closed.is_set():
            try:
                self._poll_sqlite() if self._database.is_sqlite else self._listen_to_postgresql()
            except Exception as error:
                log.warning("cannot watch the database; retrying", error=str(error))
                self._closed.wait(RETRY_SECONDS)

    def _poll_sqlite(self) -> None:
        with self._database.read() as connection:
            seen = None
            while not self._closed.wait(POLL_SECONDS):
                version = connection.exec_driver_sql("PRAGMA data_version").scalar()
                if version != seen:
                    seen = version
                    self._wake()

    def _listen_to_postgresql(self) -> None:
        with self._database.connect_directly() as connection:
            connection.execute(f"LISTEN {CHANNEL}")
            self._wake()
            while not self._closed.is_set():
                for _ in connection.notifies(timeout=0.25):
                    self._wake()

    def _wake(self) -> None:
        for listener in list(self._database.local_listeners):
            listener()
