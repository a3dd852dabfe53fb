"""Tables as they are stored and downloaded: Parquet that we wrote ourselves."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl

from foldwise.tables.frame import Frame

FORMAT_VERSION = "1"
_METADATA = {"foldwise_format": FORMAT_VERSION}

_ZSTD: dict[str, Any] = {"compression": "zstd", "compression_level": 1}
_SNAPPY: dict[str, Any] = {"compression": "snappy"}
TRIED_ROWS = 10_000

# A stored table, as a local file where there is one, so that a few columns can be read without the rest.
Stored = Path | bytes


def write_parquet(frame: Frame, target: Path | io.BytesIO, **metadata: str) -> None:
    table = pl.DataFrame(frame)
    table.write_parquet(target, **_SNAPPY if _hardly_compresses(table) else _ZSTD, metadata=_METADATA | metadata)


def _hardly_compresses(table: pl.DataFrame) -> bool:
    """A large table of fractions does not, and every run would read it four times as slowly for the attempt."""
    if table.height < 10 * TRIED_ROWS:
        return False
    tried, files = table.slice(table.height // 2, TRIED_ROWS), [io.BytesIO(), io.BytesIO()]
    for file, codec in zip(files, (_ZSTD, _SNAPPY), strict=True):
        tried.write_parquet(file, **codec)
    return len(files[0].getvalue()) > 0.85 * len(files[1].getvalue())


def to_parquet(frame: Frame) -> bytes:
    buffer = io.BytesIO()
    write_parquet(frame, buffer)
    return buffer.getvalue()


def to_quick_parquet(frame: Frame) -> bytes:
    """For a run's tables, which are mostly fractions that hardly compress."""
    buffer = io.BytesIO()
    pl.DataFrame(frame).write_parquet(buffer, **_SNAPPY, statistics=False, metadata=_METADATA)
    return buffer.getvalue()


def from_parquet(stored: Stored, columns: Iterable[str] | None = None, rows: slice | None = None) -> Frame:
    """Those of the columns that the table has."""
    scan = pl.scan_parquet(stored, glob=False, hive_partitioning=False)
    if columns is not None:
        wanted = set(columns)
        scan = scan.select(pl.nth([place for place, name in enumerate(scan.collect_schema()) if name in wanted]))
    if rows is not None:
        scan = scan.slice(rows.start, rows.stop - rows.start)
    return {column.name: column.alias("") for column in scan.collect().get_columns()}
