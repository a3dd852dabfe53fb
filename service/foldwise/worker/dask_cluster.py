"""The connection to a Dask scheduler, and which of its workers may be given tasks."""

import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import structlog
from distributed import Client

from foldwise.worker import dask_node
from foldwise.worker.version import code_version

LOOK_EVERY_SECONDS = 0.5
CONNECT_SECONDS = 5

log = structlog.get_logger()


def new_key(name: str) -> str:
    return f"foldwise_{name}-{secrets.token_hex(16)}"


class Cluster:
    """Keeps connecting, so the scheduler and its workers may start, stop and start again at any time."""

    def __init__(self, address: str, on_change: Callable[[], None]) -> None:
        self._address, self._on_change = address, on_change
        self.client: Any = None
        # The threads of each accepted worker, by its address. Replaced whole, never changed.
        self.threads: dict[str, int] = {}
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
            self._publish({})
            if self.client is not None:
                with suppress(Exception):
                    self.client.close(timeout=CONNECT_SECONDS)
            self._closed.wait(LOOK_EVERY_SECONDS)

    def _watch(self) -> None:
        while not self._closed.is_set():
            if self.client.status != "running":
                raise ConnectionError("The connection was lost.")
            present = self.client.nthreads()
            self._asked = {worker: answer for worker, answer in self._asked.items() if worker in present}
            self._accepted = {worker: is_ours for worker, is_ours in self._accepted.copy().items() if worker in present}
            for worker in present.keys() - self._accepted.keys():
                self._vet(worker)
            self._publish({worker: threads for worker, threads in present.items() if self._accepted.get(worker)})
            self._closed.wait(LOOK_EVERY_SECONDS)

    def _vet(self, worker: str) -> None:
        if worker not in self._asked:
            self._asked[worker] = self.client.submit(
                dask_node.prepare, key=new_key("prepare"), workers=[worker], priority=1
            )
        if not self._asked[worker].done():
            return
        answer = self._asked.pop(worker)
        if answer.cancelled():
            return
        theirs = repr(error) if (error := answer.exception()) else answer.result()
        self._accepted[worker] = theirs == code_version()
        if theirs != code_version():
            message = "refused a Dask worker of another version; install the same Foldwise and libraries on it"
            log.error(message, dask_worker=worker, theirs=theirs, ours=code_version())

    def _publish(self, threads: dict[str, int]) -> None:
        if threads != self.threads:
            self.threads = threads
            log.info("the Dask workers changed", workers=len(threads), threads=sum(threads.values()))
            self._on_change()
