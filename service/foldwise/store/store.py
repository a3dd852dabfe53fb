"""A database and its blobs, opened together."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

from sqlalchemy.exc import DBAPIError

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store.blobs import Blobs
from foldwise.store.changes import Changes
from foldwise.store.database import Database, database_url
from foldwise.store.migrating import migrate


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
        database = Database(url, settings.lease_seconds)
        try:
            migrate(database)
        except DBAPIError as error:
            message = f"Cannot use the database {url}: {error.orig} Start it, or correct FOLDWISE_DATABASE_URL."
            raise StartupError(message) from None
        return cls(database, Blobs(folder / "blobs"), Changes(database), folder / "scratch", settings)

    def close(self) -> None:
        self.changes.close()
        self.database.close()
