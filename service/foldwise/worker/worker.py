"""Claims runs, keeps their leases, and gives each a thread that coordinates it."""

import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import psutil
import structlog
from sqlalchemy.exc import SQLAlchemyError

from foldwise.runs.protocol import RunKind
from foldwise.runs.registry import RUN_KINDS
from foldwise.settings import Settings
from foldwise.store import queue, workers
from foldwise.store.queue import LeaseLostError
from foldwise.store.store import Store, new_id
from foldwise.worker.attempt import Attempt, ShutdownError
from foldwise.worker.executor import Executor
from foldwise.worker.journal import code_version
from foldwise.worker.local_executor import LocalExecutor

LOOK_EVERY_SECONDS = 0.5
# More runs than processes, so that a short run need not wait for a long one to end.
RUNS_A_PROCESS = 4

log = structlog.get_logger()


class Worker:
    def __init__(
        self, store: Store, executor: Executor, lease_seconds: float, kinds: Mapping[str, RunKind[Any]]
    ) -> None:
        self._store, self._executor, self._lease_seconds, self._kinds = store, executor, lease_seconds, kinds
        self._id = new_id("wrk")
        self._attempts: dict[Attempt, threading.Thread] = {}
        self._wake = threading.Event()
        self._stopping = False
        self._next_renewal = 0.0
        self._thread = threading.Thread(target=self._work, name="worker", daemon=True)

    def start(self) -> None:
        # Read now, while the files on disk are still the code that is running.
        code_version()
        with self._store.database.write() as connection:
            workers.forget_dead(connection)
        self._renew()
        self._store.changes.subscribe(self._wake.set)
        self._thread.start()

    def stop(self) -> None:
        """Saves each run's progress and gives it back, at no cost in attempts."""
        self._stopping = True
        self._wake.set()
        self._thread.join()
        attempts = self._attempts.copy()
        for attempt in attempts:
            attempt.interrupt(ShutdownError())
        for thread in attempts.values():
            thread.join()
        with suppress(SQLAlchemyError), self._store.database.write() as connection:
            workers.withdraw(connection, self._id)

    def _work(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                self._renew()
                self._drop_lost_runs()
                if self._claim_one():
                    continue
            except Exception as error:
                log.warning("cannot reach the queue; retrying", error=str(error))
            self._wake.wait(min(LOOK_EVERY_SECONDS, self._lease_seconds / 6))

    def _renew(self) -> None:
        if (moment := time.monotonic()) < self._next_renewal:
            return
        with self._store.database.write() as connection:
            workers.announce(connection, self._id, self._lease_seconds)
            if claims := [attempt.claim for attempt in self._attempts.copy()]:
                queue.renew(connection, claims, self._lease_seconds)
        self._next_renewal = moment + self._lease_seconds / 3

    def _drop_lost_runs(self) -> None:
        if attempts := list(self._attempts.copy()):
            with self._store.database.read() as connection:
                held = queue.still_held(connection, [attempt.claim for attempt in attempts])
            for attempt in attempts:
                if attempt.claim.run_id not in held:
                    attempt.interrupt(LeaseLostError())

    def _claim_one(self) -> bool:
        held = [attempt.claim.run_id for attempt in self._attempts.copy()]
        if len(held) >= RUNS_A_PROCESS * self._executor.capacity:
            return False
        with self._store.database.read() as connection:
            if not queue.has_work(connection, list(self._kinds), held):
                return False
        with self._store.database.write() as connection:
            claim = queue.claim(connection, list(self._kinds), held, self._lease_seconds)
        if claim is None:
            return False
        attempt = Attempt(self._store, self._executor, self._kinds[claim.kind], claim)
        thread = threading.Thread(target=self._coordinate, args=(attempt,), name=claim.run_id, daemon=True)
        self._attempts[attempt] = thread
        thread.start()
        return True

    def _coordinate(self, attempt: Attempt) -> None:
        try:
            attempt.run()
        finally:
            del self._attempts[attempt]
            self._wake.set()


@contextmanager
def running_worker(
    store: Store, settings: Settings, processes: int, kinds: Mapping[str, RunKind[Any]] = RUN_KINDS
) -> Iterator[None]:
    memory_limit = (settings.task_memory_mb or 0) * 2**20 or psutil.virtual_memory().total * 3 // 4
    executor = LocalExecutor(processes, memory_limit)
    try:
        worker = Worker(store, executor, settings.lease_seconds, kinds)
        worker.start()
        try:
            yield
        finally:
            worker.stop()
    finally:
        executor.close()
