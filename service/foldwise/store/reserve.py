"""Room that is held beside SQLite's file. SQLite needs room for its journal even to delete."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from sqlalchemy import URL, Connection

from foldwise.store import files

RESERVE_BYTES = 8 * 2**20
# The key in a connection's `info` that says that its transaction has used the reserve.
SPENT = "spent_reserve"


def keep_reserve(url: URL) -> None:
    """As much of it as there is room for. The bytes are random, since a file system may compress zeros."""
    with suppress(OSError), _path(url).open("ab", buffering=0) as file:
        file.write(os.urandom(max(0, RESERVE_BYTES - file.tell())))


def make_room(connection: Connection) -> None:
    """Before the first change of a transaction that frees space. The reserve is taken again when that has ended."""
    if connection.dialect.name != "sqlite":
        return
    path = _path(connection.engine.url)
    if shutil.disk_usage(path.parent).free < 16 * RESERVE_BYTES:
        connection.info[SPENT] = True
        files.remove([path])
        # Some builds overwrite each freed page, and so copy all that is deleted into the journal.
        connection.exec_driver_sql("PRAGMA secure_delete = FAST")


def _path(url: URL) -> Path:
    return Path(f"{url.database}.reserve")
