"""What runs inside a Dask worker.

The scheduler unpickles these functions too, and a Dask worker of another version must be able to say so. So
they take and return plain values, and import the rest of Foldwise only when called.
"""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import psutil
from distributed import get_worker

from foldwise.store import files
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import BlobStoreError
from foldwise.worker.version import code_version

OTHER_VERSION, NEEDS_BLOB = b"V", b"B"
WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class _SentBlobs:
    """Those that this node was sent, so that it needs neither the blobs' folder nor credentials."""

    copies: BlobCache
    # Noted as well as raised, since a task may catch the error.
    lacking: list[str] = field(default_factory=list, compare=False)

    def get(self, key: str) -> bytes:
        return self.open(key).read_bytes()

    def open(self, key: str) -> Path:
        if path := self.copies.find(key):
            return path
        self.lacking.append(key)
        raise BlobStoreError(f"{key} has not been sent to this node.")


def prepare() -> str:
    """Loads all that tasks need, and says which version that is."""
    version = code_version()
    _load()
    return version


def run_task(version: str, project_id: str, task: bytes, memory_limit: int, cache_bytes: int) -> tuple[bytes, Any]:
    """A `replies.Reply`, or one of this module's markers with the worker's address."""
    worker = get_worker()
    if version != code_version():
        return OTHER_VERSION, worker.address
    use_one_thread = _load()
    from foldwise.services.stored_inputs import StoredInputs
    from foldwise.worker import failures, replies

    use_one_thread()
    blobs = _SentBlobs(_copies(worker, cache_bytes))
    with _watching_memory() as sizes:
        reply = replies.reply_of(lambda: pickle.loads(task)(StoredInputs(blobs, project_id)))
    if blobs.lacking:
        return NEEDS_BLOB, (worker.address, blobs.lacking[0])
    # The threads of one process cannot be told apart, so they share their limits.
    if max(sizes) - sizes[0] > memory_limit * worker.state.nthreads:
        return replies.failure(failures.over_memory_limit(memory_limit))
    return reply


def has_blob(key: str, cache_bytes: int, dask_worker: Any) -> bool:
    return _copies(dask_worker, cache_bytes).find(key) is not None


def receive(key: str, transfer: str, chunk: bytes, cache_bytes: int, dask_worker: Any) -> None:
    """An empty chunk ends the transfer."""
    copies = _copies(dask_worker, cache_bytes)
    copies.folder.mkdir(mode=0o700, exist_ok=True)
    part = copies.place_of(f"{key}.{transfer}.part")
    try:
        with part.open("ab") as file:
            file.write(chunk)
    except OSError:
        files.remove([part])
        raise
    if not chunk:
        files.publish(part, copies.place_of(key))
        copies.trim()


def _copies(worker: Any, cache_bytes: int) -> BlobCache:
    # Beside each worker's own folder, so that the processes of a node share it.
    return BlobCache(Path(worker.local_directory).parent / "foldwise-blobs", cache_bytes)


@cache
def _load() -> Callable[[], object]:
    from threadpoolctl import ThreadpoolController

    import foldwise.runs.registry  # noqa: F401
    from foldwise.core.kernels import load_kernels
    from foldwise.logs import configure_logs

    configure_logs()
    load_kernels()
    pools = ThreadpoolController()
    # BLAS's bits vary with its number of threads, and OpenMP's limit is one thread's own.
    return lambda: pools.limit(limits=1)


@contextmanager
def _watching_memory() -> Iterator[list[int]]:
    """The process's resident size: at the start, and the greatest since."""
    process, ended = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss] * 2

    def watch() -> None:
        while not ended.wait(WATCH_SECONDS):
            sizes[1] = max(sizes[1], process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield sizes
    finally:
        ended.set()
