"""The inside of a process that reads callers' files."""

import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path

from foldwise.errors import FoldwiseError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables.limits import Limits
from foldwise.tables.reading import read_file
from foldwise.tables.sizes import write_sized
from foldwise.tables.summary import Summary, summarise


def convert(source: Path, target: Path, options: ReadOptions, limits: Limits) -> Summary:
    """Writes the table to `target`, as it is stored."""
    table = read_file(source, options, limits, target.parent)
    limits.require_room(target.parent, source.stat().st_size)
    # One after the other, since each takes memory and keeps both cores busy.
    write_sized(table.frame, target)
    return summarise(table)


def _convert_and_keep(source: Path, keep: Callable[[bytes], None], options: ReadOptions, limits: Limits) -> Summary:
    target = source.with_name("table.parquet")
    summary = convert(source, target, options, limits)
    # The blob takes the room that the working file gives up.
    limits.require_room(target.parent, 0)
    content = target.read_bytes()
    target.unlink()
    keep(content)
    return summary


def serve(connection: Connection) -> None:
    connection.send("ready")
    while True:
        job = connection.recv()
        try:
            connection.send(_convert_and_keep(*job))
        except (FoldwiseError, OSError) as error:
            connection.send(error)
        except BaseException:  # A panic in polars is no `Exception`.
            connection.send(RuntimeError(f"The reader failed:\n{traceback.format_exc()}"))
