"""Tables, models and run outputs. Write the blob, then commit its row; delete the row, then the blob."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from obstore.exceptions import BaseError
from obstore.store import LocalStore


class BlobStoreError(OSError):
    """The blobs cannot be used, as on a full disk. One that does not exist is a `FileNotFoundError`."""


@contextmanager
def _failing_alike() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise
    except (BaseError, OSError) as error:
        raise BlobStoreError(str(error).partition("\n")[0]) from None


def dataset_key(project_id: str, dataset_id: str) -> str:
    return f"{project_id}/datasets/{dataset_id}.parquet"


def model_key(project_id: str, model_id: str) -> str:
    return f"{project_id}/models/{model_id}.npz"


def run_key(project_id: str, run_id: str, fence: int, name: str) -> str:
    """Each attempt has its own keys, so a stale one cannot overwrite what its successor wrote."""
    return f"{project_id}/runs/{run_id}.{fence}.{name}"


@dataclass(frozen=True)
class Blobs:
    """Only an address, so that it can be sent to a task's process."""

    folder: Path

    @_failing_alike()
    def put(self, key: str, content: bytes) -> None:
        self._store().put(key, content)
        # obstore renames a finished file into place, but syncs neither it nor its folders.
        path = self.folder / key
        for written in (path, *path.parents[: key.count("/") + 2]):
            descriptor = os.open(written, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    @_failing_alike()
    def get(self, key: str) -> bytes:
        return bytes(self._store().get(key).bytes())

    @_failing_alike()
    def open(self, key: str) -> Path | bytes:
        """The blob's own file where it has one, so that a reader can take only the parts that it needs."""
        return (self.folder / key).resolve(strict=True)

    def delete(self, keys: Iterable[str]) -> None:
        """Their rows are gone already, so a blob that stays behind only takes up room."""
        for key in keys:
            with suppress(BaseError, OSError):
                self._store().delete(key)

    def _store(self) -> LocalStore:
        return LocalStore(self.folder, mkdir=True)
