"""The connection to a Dask scheduler, and which of its workers may be given tasks."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog
from distributed import Client

from foldwise.worker import dask_node
from foldwise.worker.version import code_version

LOOK_EVERY_SECONDS = 0.5
CONNECT_SECONDS = 5
# On a large cluster, a Dask worker's heartbeats are up to 5 seconds apart.
LEAST_PATIENCE_SECONDS = 10.0

log = structlog.get_logger()


def new_key(name: str) -> str:
    return f"foldwise_{name}-{secrets.token_hex(16)}"


class Cluster:
    """Keeps connecting, so the scheduler and its workers may start, stop and start again at any time."""

    def __init__(self, address: str, on_change: Callable[[], None], lease_seconds: float) -> None:
        self._patience = max(lease_seconds, LEAST_PATIENCE_SECONDS)
        self._address, self._on_change = address, on_change
        self.client: Any = None
        # These three are replaced whole, never changed. First, the threads of each worker that can start a task now.
        self.threads: dict[str, int] = {}
        # Those, and the paused ones that may still end a task or go on.
        self.at_work: frozenset[str] = frozenset()
        # The keys of the tasks that wait on any other worker.
        self.stranded: frozenset[str] = frozenset()
        # There have been workers, and none is left.
        self.is_deserted = False
        # Each worker's last heartbeat that showed it running or computing, and when we saw that.
        self._signs_of_life: dict[str, tuple[float, float]] = {}
        self._asked: dict[str, Any] = {}
        self._accepted: dict[str, bool] = {}
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._keep_connected, name="dask", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def doubt(self, worker: str) -> None:
        """Another process has taken the address of one that was accepted."""
        self._accepted.pop(worker, None)

    def close(self) -> None:
        self._closed.set()
        self._thread.join(2 * CONNECT_SECONDS)

    def _keep_connected(self) -> None:
        while not self._closed.is_set():
            try:
                self.client = Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False, name="foldwise")
                log.info("connected to Dask", scheduler=self._address)
                self._watch()
            except Exception as error:
                log.warning("cannot use the Dask scheduler; retrying", scheduler=self._address, error=str(error))
            self._asked, self._accepted = {}, {}
            self._publish({}, frozenset())
            if self.client is not None:
                with suppress(Exception):
                    self.client.close(timeout=CONNECT_SECONDS)
            self._closed.wait(LOOK_EVERY_SECONDS)

    def _watch(self) -> None:
        while not self._closed.is_set():
            if self.client.status != "running":
                raise ConnectionError("The connection was lost.")
            present = self._ask_scheduler("identity", n_workers=-1)["workers"]
            self._asked = {worker: answer for worker, answer in self._asked.items() if worker in present}
            self._accepted = {worker: is_ours for worker, is_ours in self._accepted.copy().items() if worker in present}
            for worker in present.keys() - self._accepted.keys():
                self._vet(worker)
            stalled = self._find_stalled(present)
            self.stranded = self._tasks_on(stalled)
            at_work = frozenset(worker for worker in present.keys() - stalled if self._accepted.get(worker))
            running = [worker for worker in at_work if present[worker]["status"] == "running"]
            self._publish({worker: present[worker]["nthreads"] for worker in running}, at_work)
            self._closed.wait(LOOK_EVERY_SECONDS)

    def _ask_scheduler(self, question: str, **arguments: Any) -> Any:
        """The client's own methods would wait for a frozen scheduler for ever."""
        return self.client.sync(getattr(self.client.scheduler, question), callback_timeout=self._patience, **arguments)

    def _find_stalled(self, present: dict[str, Any]) -> set[str]:
        """Frozen, or paused with nothing to compute. Dask keeps the first for minutes, and the second for ever."""
        moment, signs = time.monotonic(), {}
        for worker, state in present.items():
            beat, seen_at = self._signs_of_life.get(worker, (state["last_seen"], moment))
            is_active = state["status"] == "running" or state["metrics"].get("task_counts", {}).get("executing")
            signs[worker] = (
                (state["last_seen"], moment) if is_active and state["last_seen"] != beat else (beat, seen_at)
            )
        self._signs_of_life = signs
        stalled = {worker for worker, (_, seen_at) in signs.items() if moment - seen_at > self._patience}
        for worker in stalled & self.at_work:
            log.warning("a Dask worker is frozen, or paused for want of memory; it gets no tasks", dask_worker=worker)
        return stalled

    def _tasks_on(self, workers: set[str]) -> frozenset[str]:
        if not workers:
            return frozenset()
        # All workers are asked about, since a name that has just gone is an error.
        answers = [self._ask_scheduler(question) for question in ("processing", "has_what")]
        return frozenset(key for answer in answers for worker in workers for key in answer.get(worker, ()))

    def _vet(self, worker: str) -> None:
        if worker not in self._asked:
            self._ask_worker(worker, code_version)
        if not self._asked[worker].done():
            return
        answer = self._asked.pop(worker)
        if answer.cancelled():
            return
        theirs = repr(error) if (error := answer.exception()) else answer.result(self._patience)
        # Only ours is made to load, since one of another version might compile for minutes before it is refused.
        if theirs == code_version() and code_version.__name__ in answer.key:
            self._ask_worker(worker, dask_node.prepare)
            return
        self._accepted[worker] = theirs == code_version()
        if theirs != code_version():
            message = "refused a Dask worker of another version; install the same Foldwise and libraries on it"
            log.error(message, dask_worker=worker, theirs=theirs, ours=code_version())

    def _ask_worker(self, worker: str, function: Callable[[], str]) -> None:
        self._asked[worker] = self.client.submit(function, key=new_key(function.__name__), workers=[worker], priority=1)

    def _publish(self, threads: dict[str, int], at_work: frozenset[str]) -> None:
        if (threads, at_work) != (self.threads, self.at_work):
            self.at_work, self.threads, self.is_deserted = at_work, threads, not at_work
            log.info("the Dask workers changed", workers=len(threads), threads=sum(threads.values()))
            self._on_change()
