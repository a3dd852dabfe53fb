"""Runs tasks on a Dask cluster.

Dask cannot stop a running task. So it gets no more tasks than it has threads, and the rest wait here, where
they take turns and can be dropped.
"""

import asyncio
import pickle
import secrets
import threading
import warnings
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, wait
from functools import partial
from typing import Any, cast

import structlog

from foldwise.runs.protocol import Task
from foldwise.services.stored_inputs import reading_content
from foldwise.store.blobs import ReadableBlobs, resource_of
from foldwise.store.queue import Claim
from foldwise.worker import dask_node, replies
from foldwise.worker.dask_cluster import LOOK_EVERY_SECONDS, Cluster, new_key
from foldwise.worker.executor import ProcessLostError
from foldwise.worker.turns import Job, Turns
from foldwise.worker.version import code_version

CHUNK_BYTES = 16 * 2**20

log = structlog.get_logger()


class DaskExecutor:
    def __init__(
        self, blobs: ReadableBlobs, address: str, memory_limit: int, cache_bytes: int, lease_seconds: float = 15
    ) -> None:
        self._blobs, self._memory_limit, self._cache_bytes = blobs, memory_limit, cache_bytes
        self._turns = Turns()
        self._lock = threading.Lock()
        self._sending: dict[str, threading.Lock] = {}
        # A run's last task carries the results of all the others, by design.
        warnings.filterwarnings("ignore", "Sending large graph")
        self._cluster = Cluster(address, self._dispatch, lease_seconds)
        self._cluster.start()

    @property
    def capacity(self) -> int:
        return sum(self._cluster.threads.values())

    def submit(self, claim: Claim, task: Task) -> Future[bytes]:
        job = Job(claim, task)
        with self._lock:
            self._turns.add(job)
        self._dispatch()
        return job.future

    def cancel(self, claim: Claim) -> None:
        with self._lock:
            self._turns.cancel(claim)

    def close(self) -> None:
        self._cluster.close()

    def _dispatch(self) -> None:
        with self._lock:
            # Their runs go back to the queue, where a worker with other means can take them.
            while self._cluster.is_deserted and (job := self._turns.take()):
                self._turns.running.remove(job)
                job.future.set_exception(ProcessLostError())
            while len(self._turns.running) < self.capacity and (job := self._turns.take()):
                threading.Thread(target=self._carry_out, args=(job,), daemon=True).start()

    def _carry_out(self, job: Job) -> None:
        try:
            job.future.set_result(self._run(job))
        except Exception as error:
            job.future.set_exception(error)
        with self._lock:
            self._turns.running.remove(job)
        self._dispatch()

    def _run(self, job: Job) -> bytes:
        task = pickle.dumps(job.task, protocol=pickle.HIGHEST_PROTOCOL)
        while not job.is_cancelled:
            marker, content = self._run_once(job.claim.project_id, task)
            if marker == dask_node.NEEDS_BLOB:
                self._send(*content)
            elif marker == dask_node.OTHER_VERSION:
                self._cluster.doubt(content)
            else:
                return replies.result_of((marker, content))
        raise ProcessLostError

    def _run_once(self, project_id: str, task: bytes) -> tuple[bytes, Any]:
        """If its worker dies, Dask itself gives the task to another of those that it was offered to."""
        client, workers = self._cluster.client, self._cluster.at_work
        arguments = (code_version(), project_id, task, self._memory_limit, self._cache_bytes)
        if not workers:
            raise ProcessLostError
        try:
            future = client.submit(dask_node.run_task, *arguments, key=new_key("task"), workers=sorted(workers))
            reply = _await(
                client,
                lambda: future,
                lambda: workers.isdisjoint(self._cluster.at_work) or future.key in self._cluster.stranded,
            )
            if reply.done():
                return cast(tuple[bytes, Any], reply.result())
            future.cancel()
        except Exception as error:
            log.warning("Dask lost a task", error=repr(error))
        raise ProcessLostError

    def _send(self, worker: str, key: str) -> None:
        with reading_content(*resource_of(key)):
            file = self._blobs.open(key).open("rb")
        # One at a time to a host, so that its processes, which all ask at once, are sent the blob once.
        with file, self._sending.setdefault(worker.rpartition(":")[0], threading.Lock()):
            if self._call(worker, dask_node.has_blob, key):
                return
            transfer = secrets.token_hex(8)
            while chunk := file.read(CHUNK_BYTES):
                self._call(worker, dask_node.receive, key, transfer, chunk)
            self._call(worker, dask_node.receive, key, transfer, b"")
        log.info("sent a blob to a Dask node", key=key, dask_worker=worker)

    def _call(self, worker: str, function: Any, *arguments: Any) -> Any:
        """Not as a task, which would wait for a free thread."""
        client = self._cluster.client
        try:
            call = partial(client.run, function, *arguments, self._cache_bytes, workers=[worker])
            if (answers := _await(client, call, lambda: worker not in self._cluster.at_work)).done():
                return answers.result()[worker]
        except Exception as error:
            log.warning("cannot send a blob to a Dask node", dask_worker=worker, error=repr(error))
        raise ProcessLostError


def _await(client: Any, start: Callable[[], Awaitable[Any]], is_hopeless: Callable[[], bool]) -> Future[Any]:
    """Returns once it is done or hopeless.

    Dask's own timeouts will not do: they cancel the fetching of results, which several tasks share.
    """

    async def on_the_clients_loop() -> Any:
        return await start()

    future = asyncio.run_coroutine_threadsafe(on_the_clients_loop(), client.loop.asyncio_loop)
    while not (wait([future], LOOK_EVERY_SECONDS).done or is_hopeless()):
        pass
    return future
