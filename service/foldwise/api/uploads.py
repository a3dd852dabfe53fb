"""Streams an uploaded file to the data's disk, within the limits on its size."""

import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import mkdtemp

from anyio import CancelScope
from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from foldwise.api.errors import ProblemError
from foldwise.errors import TooLargeError
from foldwise.store.store import Store
from foldwise.tables.limits import MB, Limits

_BATCH_BYTES = MB
FILE_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}


class Spool:
    """The file on its way in. It has a folder to itself."""

    def __init__(self, path: Path, store: Store) -> None:
        self.path = path
        self._limits, self._most_mb = Limits.of(store.settings), store.settings.max_upload_mb

    @property
    def size(self) -> int:
        """What the folder holds so far."""
        return sum(file.stat().st_size for file in self.path.parent.iterdir())

    async def drain(self, request: Request, take: Callable[[bytes], object], margin: int = 0) -> None:
        """Gives the body to `take`, off the event loop. `margin` is what the body may hold besides the file."""
        declared = int(request.headers.get("content-length", 0))
        self._check_size(declared - margin)
        self._limits.require_room(self.path.parent, declared)
        received = taken = 0
        pending: list[bytes] = []
        async for chunk in request.stream():
            received += len(chunk)
            self._check_size(received - margin)
            pending.append(chunk)
            # The stream ends with an empty chunk.
            if received - taken >= _BATCH_BYTES or not chunk:
                await run_in_threadpool(self._pass_on, take, b"".join(pending))
                taken, pending = received, []

    def _pass_on(self, take: Callable[[bytes], object], data: bytes) -> None:
        self._limits.require_room(self.path.parent, len(data))
        take(data)
        self._check_size(self.size)

    def _check_size(self, size: int) -> None:
        if size > self._most_mb * MB:
            message = (
                f"The file is larger than {self._most_mb:,} MB. Gzip it, send it as Parquet, or raise "
                "FOLDWISE_MAX_UPLOAD_MB."
            )
            raise TooLargeError("body_too_large", message)


@asynccontextmanager
async def spooling(store: Store) -> AsyncIterator[Spool]:
    """In a folder that goes, with all that reading left in it, when the request is over."""
    Limits.of(store.settings).require_room(store.scratch, 0)
    path = Path(mkdtemp(dir=store.scratch)) / "upload"
    try:
        yield Spool(path, store)
    finally:
        with CancelScope(shield=True):
            await run_in_threadpool(shutil.rmtree, path.parent, ignore_errors=True)


async def receive_file(request: Request, spool: Spool) -> None:
    if request.headers.get("content-type", "").lower().startswith("multipart/"):
        detail = "This route takes the bare file. Send forms to `/v1/datasets`."
        raise ProblemError(415, "unsupported_media_type", detail)
    with spool.path.open("wb") as file:
        await spool.drain(request, file.write)
