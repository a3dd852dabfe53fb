"""Brings a database to this program's schema."""

from functools import cache
from pathlib import Path

import structlog
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from foldwise.errors import StartupError
from foldwise.store.database import Database
from foldwise.store.silence import unhurried

_ADVISORY_LOCK = 0x466F6C64  # any number that all Foldwise processes agree on

log = structlog.get_logger()


def alembic_config(connection: Connection | None) -> Config:
    package = Path(__file__).parents[1]
    # A wheel carries the migrations inside the package; a checkout has them at its root.
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """In one transaction and under a lock, so that processes may start together and be killed at any time."""
    if not database.is_sqlite:
        # First within the usual time, since a pooler accepts connections for a server that does not answer.
        with database.read() as connection:
            _check_encoding(connection)
    with unhurried(), database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        refuse_newer_schema(connection)
        command.upgrade(alembic_config(connection), "head")


def _check_encoding(connection: Connection) -> None:
    """A database that is in use already still opens."""
    encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
    if encoding == "UTF8":
        return
    fault = f"The database's encoding is {encoding}, which cannot hold all names and labels."
    making = "`createdb --encoding UTF8 --template template0 --locale C NAME`"
    if MigrationContext.configure(connection).get_current_revision() is None:
        raise StartupError(f"{fault} Make one in UTF-8, as with {making}.")
    log.warning(f"{fault} Dump it, and restore it into one made with {making}.")


def refuse_newer_schema(connection: Connection) -> None:
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in _known_revisions():
        raise StartupError(f"A newer Foldwise wrote this database (schema {current}). Upgrade this one.")


@cache
def _known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory.from_config(alembic_config(None)).walk_revisions()}
