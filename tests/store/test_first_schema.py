"""A store that the first Foldwise wrote opens whole, and answers as it did then."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from foldwise.settings import Settings
from foldwise.store.store import Store
from tests.support.queueing import attempt_next
from tests.support.service import serving


def restore(folder, url):
    with tarfile.open(Path(__file__).with_name("first_schema") / f"{'postgresql' if url else 'sqlite'}.tar.xz") as kept:
        kept.extractall(folder, filter="data")
    script = (folder / "dump.sql").read_text()
    assert "VALUES('0001')" in script.replace("VALUES (", "VALUES(")
    if url:
        with psycopg.connect(url) as connection:
            connection.execute(script)
    else:
        with closing(sqlite3.connect(folder / "foldwise.db")) as connection:
            connection.executescript(script)


def assert_still_holds(then, now, where):
    """Fields may have been added. A prediction's last bits depend on the processor."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_still_holds(value, now[name], f"{where}.{name}")
    elif isinstance(then, list):
        for place, pair in enumerate(zip(then, now, strict=True)):
            assert_still_holds(*pair, f"{where}[{place}]")
    else:
        assert now == (pytest.approx(then, rel=1e-12, abs=0) if isinstance(then, float) else then), where


def test_it_opens_whole_at_head(store_settings):
    folder = store_settings["data_dir"]
    restore(folder, store_settings["database_url"])
    replies = json.loads((folder / "replies.json").read_text())
    runs = {reply["status"]: reply for *_, reply in replies if "status" in reply}
    assert runs.keys() == {"succeeded", "failed", "cancelled", "queued"}
    with serving(store_settings, workers=0) as api:
        for method, path, body, then in replies:
            assert_still_holds(then, api.request(method, path, json=body).raise_for_status().json(), path)
        with closing(Store.open(Settings(**store_settings))) as store:
            attempt_next(store)
        assert api.ended(runs["queued"]["id"])["status"] == "succeeded"
