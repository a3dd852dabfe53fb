"""The stores that earlier versions wrote, which are kept under tests/store."""

import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import psycopg
import pytest


def restore(folder, url, name, schema):
    with tarfile.open(
        Path(__file__).parents[1] / "store" / name / f"{'postgresql' if url else 'sqlite'}.tar.xz"
    ) as kept:
        kept.extractall(folder, filter="data")
    script = (folder / "dump.sql").read_text()
    assert f"VALUES('{schema}')" in script.replace("VALUES (", "VALUES(")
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
