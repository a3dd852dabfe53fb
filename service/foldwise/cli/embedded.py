"""The service within one command: the store of `foldwise serve` and its application, but no port."""

import os
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass

import httpx
import psutil
from anyio.from_thread import BlockingPortal, start_blocking_portal

from foldwise.api.hosts import KeylessRules
from foldwise.cli.interrupts import uninterrupted
from foldwise.cli.opening import read_settings
from foldwise.cli.serving import loading, make_worker
from foldwise.logs import configure_logs
from foldwise.quota import count_cores
from foldwise.settings import Settings
from foldwise.store import workers
from foldwise.store.store import Store

# Each process takes a second or so to start, and they load their kernels in turn.
MOST_DEFAULT_PROCESSES = 4


class WorkerOnDemand:
    def __init__(self, store: Store, processes: int | None, stack: ExitStack) -> None:
        self._store, self._stack = store, stack
        self._processes = processes or min(count_cores(), MOST_DEFAULT_PROCESSES)
        self._is_started = False

    def ensure(self) -> None:
        """Starts one unless the store has one: that of `foldwise serve` is warm, and its runs are not ours to take."""
        if self._is_started:
            return
        with self._store.database.read() as connection:
            if workers.any_alive(connection):
                return
        with loading():
            worker = make_worker(self._store, self._processes)
        with uninterrupted():
            self._stack.enter_context(worker)
            self._is_started = True


class DirectTransport(httpx.BaseTransport):
    """Hands a client's requests to an application, which runs in the portal's thread."""

    def __init__(self, application: httpx.ASGITransport, portal: BlockingPortal) -> None:
        self._application, self._portal = application, portal

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        return self._portal.call(self._exchange, request)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        async def chunks() -> AsyncIterator[bytes]:
            assert isinstance(request.stream, httpx.SyncByteStream)
            for chunk in request.stream:
                yield chunk

        passed_on = httpx.Request(request.method, request.url, headers=request.headers, content=chunks())
        response = await self._application.handle_async_request(passed_on)
        return httpx.Response(response.status_code, headers=response.headers, content=await response.aread())


@dataclass(frozen=True)
class Embedded:
    settings: Settings
    transport: DirectTransport
    worker: WorkerOnDemand


@contextmanager
def embedded_service(processes: int | None, will_run: bool) -> Iterator[Embedded]:
    # In the environment, for the task processes to read too.
    os.environ.setdefault("FOLDWISE_LOG_LEVEL", "warning")
    os.environ.setdefault("FOLDWISE_LOG_FORMAT", "text")
    configure_logs()
    stack = ExitStack()
    try:
        store = stack.enter_context(closing(Store.open(read_settings())))
        portal = stack.enter_context(start_blocking_portal())
        # After the worker has stopped, but before the portal waits for a request whose file is still being read.
        stack.callback(_end_processes, spared=psutil.Process().children(recursive=True))
        worker = WorkerOnDemand(store, processes, stack.enter_context(ExitStack()))
        if will_run:
            # First, so that its processes start while the application loads.
            worker.ensure()
        with loading():
            from foldwise.api.app import create_app
            from foldwise.services.run_watch import RunWatch

            watch = stack.enter_context(closing(RunWatch(store)))
            app = create_app(store, watch, KeylessRules(from_anywhere=False, names=()))
        yield Embedded(store.settings, DirectTransport(httpx.ASGITransport(app), portal), worker)
    finally:
        with uninterrupted():
            stack.close()


def _end_processes(spared: list[psutil.Process]) -> None:
    """The readers and multiprocessing's helpers would end by themselves, but only some time after the command."""
    started = [child for child in psutil.Process().children(recursive=True) if child not in spared]
    for child in started:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(started, timeout=5)
