"""A table's size in bytes. Its file does not tell: a long text that repeats takes hardly any room there."""

import io
from pathlib import Path

import polars as pl

from foldwise.core.arrays import Ints
from foldwise.tables.frame import Frame
from foldwise.tables.parquet_files import write_parquet

CELL_BYTES = 8
_TEXT_BYTES = "foldwise_text_bytes"


def text_bytes(column: pl.Series) -> Ints:
    """Of each cell of a text column."""
    return column.str.len_bytes().fill_null(0).cast(pl.Int64).to_numpy()


def write_sized(frame: Frame, target: Path | io.BytesIO) -> None:
    """A stored table that says how much text it holds."""
    write_parquet(frame, target, **{_TEXT_BYTES: str(_count_text_bytes(frame))})


def to_sized_parquet(frame: Frame) -> bytes:
    write_sized(frame, buffer := io.BytesIO())
    return buffer.getvalue()


def stored_text_bytes(path: Path) -> float:
    """Infinite for a file that does not say."""
    with path.open("rb") as file:
        return float(pl.read_parquet_metadata(file).get(_TEXT_BYTES, "inf"))


def _count_text_bytes(frame: Frame) -> int:
    texts = (column for column in frame.values() if column.dtype == pl.String)
    return sum(int(text_bytes(column).sum()) for column in texts)
