"""Tables, models and run outputs. Write the blob, then commit its row; delete the row, then the blob."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from obstore.store import LocalStore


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

    def get(self, key: str) -> bytes:
        return bytes(self._store().get(key).bytes())

    def open(self, key: str) -> Path | bytes:
        """The blob's own file where it has one, so that a reader can take only the parts that it needs."""
        return (self.folder / key).resolve(strict=True)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            with suppress(FileNotFoundError):
                self._store().delete(key)

    def _store(self) -> LocalStore:
        return LocalStore(self.folder, mkdir=True)
