"""Brings a database to this program's schema."""

from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection

from foldwise.errors import StartupError
from foldwise.store.database import Database

_ADVISORY_LOCK = 0x466F6C64  # any number that all Foldwise processes agree on


def alembic_config(connection: Connection | None) -> Config:
    package = Path(__file__).parents[1]
    # A wheel carries the migrations inside the package; a checkout has them at its root.
    folder = package / "migrations" if (package / "migrations").is_dir() else package.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(database: Database) -> None:
    """In one transaction and under a lock, so that processes may start together and be killed at any time."""
    with database.write() as connection:
        if not database.is_sqlite:
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        refuse_newer_schema(connection)
        command.upgrade(alembic_config(connection), "head")


def refuse_newer_schema(connection: Connection) -> None:
    current = MigrationContext.configure(connection).get_current_revision()
    if current is not None and current not in _known_revisions():
        raise StartupError(f"A newer Foldwise wrote this database (schema {current}). Upgrade this one.")


@cache
def _known_revisions() -> set[str]:
    return {script.revision for script in ScriptDirectory.from_config(alembic_config(None)).walk_revisions()}
