"""One project's view of the store, and how it stores something at most once."""

import hashlib
import json
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection

from foldwise.errors import FoldwiseError, StorageFullError
from foldwise.processes.allowance import commit
from foldwise.store import idempotency
from foldwise.store.idempotency import Key
from foldwise.store.store import Store


def make_key(value: str | None, request: Callable[[], object]) -> Key | None:
    """`request` gives all that makes two requests the same, as JSON's values."""
    if value is None:
        return None
    return Key(value, hashlib.sha256(json.dumps(request(), sort_keys=True).encode()).hexdigest())


def require_room(store: Store, size: int) -> None:
    """For what a request stores, and for its working files."""
    floor = store.settings.min_free_mb
    if shutil.disk_usage(store.scratch).free - size < floor * 2**20:
        message = (
            f"This request would leave the service's disk with less than {floor:,} MB free (FOLDWISE_MIN_FREE_MB). "
            "Delete datasets or runs, or give it more room."
        )
        raise StorageFullError("insufficient_storage", message)


@dataclass(frozen=True, eq=False)
class Project:
    store: Store
    id: str

    def made_before(self, key: Key | None) -> str | None:
        if key is None:
            return None
        with self.store.database.read() as connection:
            return idempotency.find(connection, self.id, key)

    def create(
        self,
        resource_id: str,
        key: Key | None,
        blobs: Mapping[str, bytes | None],
        add_rows: Callable[[Connection], None],
    ) -> str:
        """The new resource's id, or that of the one which a request with the same key made first.

        A blob whose content is None has been put already.
        """
        commit()
        for blob_key, content in blobs.items():
            if content is not None:
                self.store.blobs.put(blob_key, content)
        # After any other error the commit may have gone through, so the blobs must stay.
        try:
            with self.store.database.write(announce=True) as connection:
                made = resource_id if key is None else idempotency.take(connection, self.id, key, resource_id)
                if made == resource_id:
                    add_rows(connection)
        except FoldwiseError:
            self.store.blobs.delete(blobs)
            raise
        if made != resource_id:
            self.store.blobs.delete(blobs)
        return made
