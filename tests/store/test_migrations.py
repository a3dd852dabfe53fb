import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic import op
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import inspect

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import database as database_module
from foldwise.store.database import Database, database_url
from foldwise.store.schema import metadata
from foldwise.store.store import Store

OPEN_WHEN_TOLD = """
import sys
from foldwise.settings import Settings
from foldwise.store.store import Store
print(flush=True)
Store.open(Settings.model_validate_json(sys.stdin.read()))
"""


def table_names(settings):
    with closing(Database(database_url(settings), 15)) as database, database.read() as connection:
        return set(inspect(connection).get_table_names())


def test_the_migrations_make_the_declared_tables(store):
    with store.database.read() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": True, "compare_server_default": True})
        assert compare_metadata(context, metadata) == []
        # Alembic does not compare primary keys.
        for name, table in metadata.tables.items():
            assert (
                inspect(connection).get_pk_constraint(name)["constrained_columns"] == table.primary_key.columns.keys()
            )


def test_every_row_belongs_to_a_project():
    assert {name for name, table in metadata.tables.items() if "project_id" not in table.c} == {"projects", "workers"}


def test_a_migration_that_fails_leaves_nothing(store_settings, monkeypatch):
    settings = Settings(**store_settings)
    with monkeypatch.context() as patch:
        patch.setattr(op, "create_index", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            Store.open(settings)
    assert table_names(settings) == set()


def test_processes_can_migrate_at_once(store_settings):
    settings, pipes = Settings(**store_settings), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", OPEN_WHEN_TOLD], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda process: process.communicate(settings.model_dump_json()), processes))
    assert [process.returncode for process in processes] == [0, 0, 0]
    assert table_names(settings) == {*metadata.tables, "alembic_version"}


def test_the_change_to_a_write_ahead_log_waits_for_a_writer(tmp_path, monkeypatch):
    url = database_url(Settings(data_dir=tmp_path))
    monkeypatch.setattr(database_module, "_SAFE_WAL", False)
    with closing(Database(url, 15)) as first, closing(Database(url, 15)) as second, ThreadPoolExecutor() as pool:
        with first.write() as connection:
            connection.exec_driver_sql("CREATE TABLE t (x)")
            monkeypatch.setattr(database_module, "_SAFE_WAL", True)
            connecting = pool.submit(second.engine.connect)
            with pytest.raises(TimeoutError):
                connecting.result(timeout=0.3)
        with connecting.result() as connection:
            assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_a_newer_schema_is_refused(store, store_settings):
    with store.database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(StartupError, match=r"newer Foldwise.*9999"):
        Store.open(Settings(**store_settings))
