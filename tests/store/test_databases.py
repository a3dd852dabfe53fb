"""Databases as they are found: behind a pooler, frozen, full, old, or in another encoding."""

import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest
from sqlalchemy import event, select
from sqlalchemy.exc import OperationalError
from structlog.testing import capture_logs

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import database as database_module
from foldwise.store import migrating, queue, reserve
from foldwise.store.silence import unhurried
from foldwise.store.store import Store
from foldwise.store.tables import runs
from tests.support.fronts import pgbouncer
from tests.support.in_process import serving_here
from tests.support.postgres import Postgres, find_binaries
from tests.support.queueing import EXPIRED, attempt_next, claim, enqueue
from tests.support.service import free_port, problem_of, wait_until

FIT = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "baseline"}}


@pytest.fixture
def impatient(monkeypatch):
    """Settings under which the database has two seconds to answer."""
    monkeypatch.setattr(database_module, "LEAST_PATIENCE_SECONDS", 0)
    return {"lease_seconds": 2}


@pytest.mark.parametrize(("mode", "listens"), [("session", True), ("transaction", True), ("transaction", False)])
def test_the_service_works_behind_pgbouncer(postgres, tmp_path, mode, listens):
    with (
        pgbouncer(postgres.new_database(), mode) as url,
        serving_here({"data_dir": tmp_path, "database_url": url, "database_listen": listens}) as api,
        ThreadPoolExecutor(4) as pool,
    ):
        # Often enough that psycopg would prepare the statements, in sessions that the next caller does not get.
        ids = list(pool.map(lambda _: api.ok("/v1/fits", **FIT)["id"], range(8)))
        ending = pool.submit(api.ended, ids[0])
        for _ in ids:
            attempt_next(api.store)
        assert {run["status"] for run in (ending.result(), *map(api.ended, ids))} == {"succeeded"}
        with api.store.database.write() as connection:
            assert connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "12s"
        with api.store.database.read() as connection:
            assert connection.exec_driver_sql("SHOW idle_in_transaction_session_timeout").scalar() == "0"


def test_libpq_is_left_its_own_options(postgres, tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path, database_url=postgres.new_database())
    monkeypatch.setenv("PGOPTIONS", "-c work_mem=7MB")
    with closing(Store.open(settings)) as store, store.database.read() as connection:
        assert connection.exec_driver_sql("SHOW work_mem").scalar() == "7MB"


def assert_refused_until_it_answers(api, frozen):
    with frozen, ThreadPoolExecutor(60) as pool:
        # More callers than the API has threads.
        for reply in pool.map(lambda _: api.post("/v1/fits", json=FIT), range(60)):
            assert problem_of(reply, 503)["code"] == "database_unavailable"
        assert "database" in problem_of(api.get("/readyz"), 503)["detail"]
        api.ok("/v1/scores/regression", actual=[1, 2], predicted=[1, 3])
    wait_until(lambda: api.post("/v1/fits", json=FIT).is_success, "the database to be used again")
    assert len(api.get("/v1/runs").json()["items"]) == 1


@pytest.mark.skipif(find_binaries() is None, reason="needs PostgreSQL's server binaries (initdb and pg_ctl)")
def test_a_frozen_postgresql_is_a_503_even_if_its_pooler_answers(tmp_path, request, impatient):
    # A server of its own, since other tests' services are using the shared one.
    server = Postgres(find_binaries())
    server.start()
    request.addfinalizer(server.remove)
    with pgbouncer(server.new_database(), "transaction") as pooled:
        for url in (server.new_database(), pooled):
            with serving_here({"data_dir": tmp_path, "database_url": url, **impatient}) as api:
                assert_refused_until_it_answers(api, server.frozen())


@pytest.mark.parametrize("lock", ["IMMEDIATE", "EXCLUSIVE"])
def test_sqlite_that_a_frozen_process_has_locked_is_a_503(tmp_path, impatient, lock):
    with serving_here({"data_dir": tmp_path, **impatient}) as api:
        api.get("/v1/runs")
        holder = sqlite3.connect(tmp_path / "foldwise.db", isolation_level=None)
        holder.execute(f"BEGIN {lock}")
        assert_refused_until_it_answers(api, closing(holder))


def test_only_an_unhurried_statement_may_outlast_the_lease(postgres, tmp_path, impatient):
    with closing(Store.open(Settings(data_dir=tmp_path, database_url=postgres.new_database(), **impatient))) as store:
        for is_unhurried in (True, False):
            with store.database.read() as connection:
                connection.connection.driver_connection.patience = 0.1
                with unhurried() if is_unhurried else pytest.raises(OperationalError, match="gave no answer"):
                    connection.exec_driver_sql("SELECT pg_sleep(0.5)")


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_another_encoding_is_refused_unless_the_database_is_in_use(postgres, tmp_path, monkeypatch, encoding):
    settings = Settings(
        data_dir=tmp_path, database_url=postgres.new_database(f"ENCODING {encoding} TEMPLATE template0")
    )
    with pytest.raises(StartupError, match=f"encoding is {encoding}.*UTF8"):
        Store.open(settings)
    with monkeypatch.context() as patch:
        patch.setattr(migrating, "_check_encoding", lambda _: None)
        Store.open(settings).close()
    with capture_logs() as entries:
        Store.open(settings).close()
    assert any(encoding in entry["event"] for entry in entries)


@pytest.mark.parametrize(
    "url", ["u:hunter2@{}/d", "u@{}/d?password=hunter2", "u@{}/d?sslpassword=hunter2", "u:a@hunter2@{}/d"]
)
def test_no_password_is_printed(tmp_path, url):
    settings = Settings(data_dir=tmp_path, database_url="postgresql://" + url.format(f"127.0.0.1:{free_port()}"))
    with pytest.raises(StartupError, match="FOLDWISE_DATABASE_URL") as refusal:
        Store.open(settings)
    assert "hunter2" not in str(refusal.value)


def test_a_password_in_the_query_is_still_sent(postgres, tmp_path):
    with closing(
        Store.open(Settings(data_dir=tmp_path, database_url=f"{postgres.new_database()}?password=a"))
    ) as store:
        with store.database.read() as connection:
            assert connection.connection.driver_connection.info.password == "a"
        assert "password" not in str(store.database.engine.url)


def test_a_process_opens_no_more_connections_than_it_may(postgres, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=postgres.new_database(), database_connections=3)

    def session(_):
        with store.database.read() as connection:
            return connection.exec_driver_sql("SELECT pg_backend_pid(), pg_sleep(0.05)").scalar()

    with closing(Store.open(settings)) as store, ThreadPoolExecutor(12) as pool:
        assert len(set(pool.map(session, range(12)))) <= 3


def test_an_old_sqlite_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StartupError, match=r"needs 3\.35"):
        Store.open(Settings(data_dir=tmp_path))


def test_thousands_of_leases_are_renewed_and_no_stale_one(store, project):
    ids = [enqueue(project) for _ in range(2)]
    held, stale = claim(store), claim(store, EXPIRED)
    others = [replace(held, run_id=f"run_{number}") for number in range(2000)]
    with store.database.write() as connection:
        queue.renew(connection, [held, replace(stale, fence=0), *others], 10_000)
        until = dict(connection.execute(select(runs.c.id, runs.c.lease_until)).all())
    assert until[ids[0]] > time.time() + 9000
    assert until[ids[1]] < time.time()


def test_a_full_disk_is_freed_through_the_api(tmp_path, monkeypatch):
    """The disk is simulated: it has room for SQLite's journal only while the reserve is given up."""
    held = tmp_path / "foldwise.db.reserve"

    def refuse_when_full(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE")) and held.exists():
            raise OperationalError(None, None, sqlite3.OperationalError("database or disk is full"))

    with serving_here({"data_dir": tmp_path}) as api:
        dataset = api.upload(b"x\n1\n")
        fitted, queued = (api.ok("/v1/fits", **FIT)["id"] for _ in range(2))
        attempt_next(api.store)
        (model,) = api.get("/v1/models").json()["items"]
        space = {"x": {"kind": "int", "low": 0, "high": 1}}
        study = api.ok("/v1/studies", space=space, search={"kind": "grid"}, direction="minimize")
        api.store.database.keep_reserve()
        full = shutil.disk_usage(tmp_path)._replace(free=0)
        monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
        event.listen(api.store.database.engine, "before_cursor_execute", refuse_when_full)

        assert problem_of(api.post("/v1/fits", json=FIT), 507)["code"] == "insufficient_storage"
        api.ok(f"/v1/runs/{queued}/cancel")
        doomed = {"runs": fitted, "models": model["id"], "datasets": dataset["id"], "studies": study["id"]}
        for collection, resource_id in doomed.items():
            assert api.delete(f"/v1/{collection}/{resource_id}").status_code == 204
            assert held.stat().st_size == reserve.RESERVE_BYTES
