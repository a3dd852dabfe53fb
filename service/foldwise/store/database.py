"""Connections and transactions, alike on SQLite and PostgreSQL."""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

from sqlalchemy import URL, ColumnElement, Connection, Double, Table, create_engine, event, literal_column, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError

from foldwise.errors import StartupError
from foldwise.settings import Settings

CHANNEL = "foldwise_runs"
BUSY_SECONDS = 60
# A PostgreSQL host that has gone silent is given up on in seconds, not in the kernel's quarter of an hour.
PATIENCE = {"connect_timeout": 10, "tcp_user_timeout": 20_000, "keepalives_idle": 10, "keepalives_interval": 5}
# Earlier versions can corrupt a write-ahead log that several processes write.
_SAFE_WAL = sqlite3.sqlite_version_info >= (3, 51, 3)


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "foldwise.db"))
    advice = "Set FOLDWISE_DATABASE_URL to postgresql://user:password@host/name or to sqlite:///path/to/file."
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        raise StartupError(f"The database's URL cannot be read. {advice}") from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise StartupError(f"The database must be PostgreSQL or an SQLite file. {advice}")


class Database:
    def __init__(self, url: URL, lease_seconds: float) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.local_listeners: list[Callable[[], None]] = []
        # SQLite's waiting writers poll, and sleep ever longer; those of one process can queue instead.
        self._one_writer: AbstractContextManager[Any] = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            arguments: dict[str, Any] = {"timeout": BUSY_SECONDS, "isolation_level": None}
        else:
            # A frozen worker's open transaction would keep its run's row locked, and so skipped, for ever.
            options = f"-c idle_in_transaction_session_timeout={int(lease_seconds * 800)}"
            arguments = {"options": f"{url.query.get('options', '')} {options}", **PATIENCE}
        self.engine = create_engine(
            url,
            connect_args=arguments,
            pool_size=10,
            max_overflow=20,
            pool_pre_ping=not self.is_sqlite,
            # PostgreSQL refuses NaN; from SQLite it would come back as a null without a reason.
            json_serializer=partial(json.dumps, allow_nan=False),
            # Errors are logged, and the parameters hold users' data.
            hide_parameters=True,
        )
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees what was committed when it began."""
        with self.engine.connect() as connection:
            yield connection if self.is_sqlite else connection.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def write(self, *, announce: bool = False) -> Iterator[Connection]:
        """One transaction. `announce` wakes whoever waits for a run to be queued or to end."""
        with self._one_writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            if announce and not self.is_sqlite:
                connection.exec_driver_sql(f"NOTIFY {CHANNEL}")
        if announce:
            for listener in list(self.local_listeners):
                listener()

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    _choose_journal(connection)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")


def _choose_journal(connection: sqlite3.Connection) -> None:
    # When processes start together, SQLite refuses a change to WAL at once, without its usual wait.
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute(f"PRAGMA journal_mode = {'WAL' if _SAFE_WAL else 'TRUNCATE'}")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def clock(connection: Connection) -> ColumnElement[float]:
    """Seconds since 1970 by the database's clock, which is the one that all workers share."""
    return clock_of(connection.dialect.name)


def clock_of(dialect: str) -> ColumnElement[float]:
    if dialect == "sqlite":
        return literal_column("((julianday('now') - 2440587.5) * 86400.0)", Double)
    return literal_column("CAST(extract(epoch FROM clock_timestamp()) AS double precision)", Double)


def insert_if_absent(connection: Connection, table: Table, values: dict[str, Any]) -> bool:
    insert = sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert
    statement = insert(table).values(values).on_conflict_do_nothing().returning(*table.primary_key)
    return connection.execute(statement).first() is not None
