"""The inside of a process that reads callers' files. `readers` starts it, with the number of its connection."""

import os
import sys
import threading
import traceback
from multiprocessing.connection import Connection
from pathlib import Path

from foldwise.errors import FoldwiseError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables.limits import Limits
from foldwise.tables.parquet_files import write_parquet
from foldwise.tables.reading import read_file
from foldwise.tables.summary import Summary, summarise


def convert(source: Path, target: Path, options: ReadOptions, limits: Limits) -> Summary:
    """Writes the table to `target`, as it is stored."""
    table = read_file(source, options, limits, target.parent)
    limits.require_room(target.parent, source.stat().st_size)
    # One after the other, since each takes memory and keeps both cores busy.
    write_parquet(table.frame, target)
    return summarise(table)


def _serve(connection: Connection) -> None:
    connection.send("ready")
    while True:
        job = connection.recv()
        try:
            connection.send(convert(*job))
        except FoldwiseError as error:
            connection.send(error)
        except BaseException:  # A panic in polars is no `Exception`.
            connection.send(RuntimeError(f"The reader failed:\n{traceback.format_exc()}"))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, OSError):
        os._exit(0)
