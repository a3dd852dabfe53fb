"""A database and its blobs, opened together."""

import secrets
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from sqlalchemy.exc import DBAPIError

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import files
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import Blobs
from foldwise.store.changes import Changes
from foldwise.store.database import Database, database_url
from foldwise.store.folder_blobs import FolderBlobs
from foldwise.store.migrating import migrate
from foldwise.store.s3_blobs import S3Blobs

# No upload or transaction lasts this long, so a file of this age that nothing refers to was left by a crash.
ABANDONED_SECONDS = 86_400


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(12)}"


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, eq=False)
class Store:
    database: Database
    blobs: Blobs
    changes: Changes
    # Where uploads wait to be read: on the data's disk, since the system's temporary folder may be memory.
    scratch: Path
    settings: Settings

    @classmethod
    def open(cls, settings: Settings) -> Self:
        """Migrates, too."""
        url, folder = database_url(settings), settings.data_dir.resolve()
        try:
            (folder / "scratch").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StartupError(f"Cannot write to {folder} ({error.strerror}). Set FOLDWISE_DATA_DIR.") from None
        blobs = _open_blobs(settings)
        database = Database(
            url, settings.lease_seconds, settings.database_connections, listens=settings.database_listen
        )
        try:
            migrate(database)
        except DBAPIError as error:
            database.close()
            advice = "Start it, or correct FOLDWISE_DATABASE_URL."
            raise StartupError(f"Cannot use the database {database.engine.url}: {error.orig} {advice}") from None
        store = cls(database, blobs, Changes(database), folder / "scratch", settings)
        # Here too, since a machine that runs only the API does no housekeeping.
        store.sweep_local_files()
        return store

    def sweep_local_files(self) -> None:
        files.remove_older(self.scratch, time.time() - ABANDONED_SECONDS)
        _cache(self.settings).trim()

    def close(self) -> None:
        self.changes.close()
        self.database.close()


def _open_blobs(settings: Settings) -> Blobs:
    if settings.blob_url is None:
        return FolderBlobs(settings.data_dir.resolve() / "blobs")
    if settings.blob_url.startswith("s3://"):
        return S3Blobs.connect(settings, _cache(settings))
    folder = Path(unquote(settings.blob_url.removeprefix("file://")))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StartupError(f"Cannot write to {folder} ({error.strerror}). Correct FOLDWISE_BLOB_URL.") from None
    return FolderBlobs(folder)


def _cache(settings: Settings) -> BlobCache:
    return BlobCache(settings.data_dir.resolve() / "cache", settings.blob_cache_mb * 2**20)
