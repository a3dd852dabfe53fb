"""The service within one command: the store of `foldwise serve` and its application, but no port."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from foldwise.api.hosts import KeylessRules
from foldwise.cli.head_start import end_own_processes, quieten_logs
from foldwise.cli.interrupts import uninterrupted
from foldwise.cli.opening import read_settings
from foldwise.cli.serving import loading, make_worker
from foldwise.logs import configure_logs
from foldwise.processes.deferring import defer_submodules
from foldwise.quota import count_cores
from foldwise.settings import Settings
from foldwise.store import workers
from foldwise.store.store import Store

# Each process loads its own kernels, and they do so in turn.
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

    def __init__(
        self, application: httpx.ASGITransport, portal: BlockingPortal, prepare: Callable[[str, str], None]
    ) -> None:
        self._application, self._portal, self._prepare = application, portal, prepare

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        self._prepare(request.method, request.url.path)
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
    quieten_logs()
    configure_logs()
    defer_submodules()
    stack = ExitStack()
    try:
        store = stack.enter_context(closing(Store.open(read_settings())))
        portal = stack.enter_context(start_blocking_portal())
        # After the worker has stopped, but before the portal waits for a request whose file is still being read.
        stack.callback(end_own_processes)
        worker = WorkerOnDemand(store, processes, stack.enter_context(ExitStack()))
        if will_run:
            # First, so that its processes start while the application loads.
            worker.ensure()
        with loading():
            from foldwise.api.routing import build_route, defer_routes

            defer_routes()
            from foldwise.api.app import create_app
            from foldwise.core.kernels import interpret_small_inputs
            from foldwise.services.run_watch import RunWatch
            from foldwise.tables.readers import fork_readers

            interpret_small_inputs()
            # A cap that was set by hand is meant for the smaller process.
            if will_run and store.settings.read_memory_mb is None:
                fork_readers()
            watch = stack.enter_context(closing(RunWatch(store)))
            app = create_app(store, watch, KeylessRules(from_anywhere=False, names=()), has_port=False)
        yield Embedded(store.settings, DirectTransport(httpx.ASGITransport(app), portal, build_route), worker)
    finally:
        with uninterrupted():
            stack.close()
