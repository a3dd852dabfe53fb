"""Parquet: a user's file as a typed table, and our own tables as they are stored."""

import io
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ReadAs, ReadOptions
from foldwise.tables.frame import Frame, ReadTable
from foldwise.wording import quote

MAGIC = b"PAR1"
FORMAT_VERSION = "1"

# A stored table, as a local file where there is one, so that a few columns can be read without the rest.
Stored = Path | bytes


def read_parquet(path: Path, options: ReadOptions) -> ReadTable:
    for option in ReadOptions.model_fields.keys() - {"format"}:
        if getattr(options, option) != ReadOptions.model_fields[option].default:
            message = f"`{option}` is for CSV files, and this one is Parquet, which has its own types. Leave it out."
            raise InvalidInputError("invalid_option", message, option)
    try:
        table = pl.read_parquet(path, glob=False, hive_partitioning=False)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        message = f"The file is not whole, valid Parquet ({str(error)[:200]}). Write or send it again."
        raise InvalidInputError("unreadable_file", message, "file") from None
    frame = {
        column.name or f"column_{place}": _normalise(column.name, column.alias(""))
        for place, column in enumerate(table.get_columns(), start=1)
    }
    return ReadTable(frame, ReadAs(format="parquet"))


def _normalise(name: str, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_integer() or (isinstance(dtype, pl.Decimal) and dtype.scale == 0):
        whole = column.cast(pl.Int64, strict=False)
        # What does not fit is an identifier, and keeps its digits as text.
        return whole if whole.null_count() == column.null_count() else column.cast(pl.String)
    if dtype.is_numeric():
        numbers = column.cast(pl.Float64).fill_nan(None)
        if len(infinite := numbers.is_infinite().arg_true()):
            message = (
                f"Column {quote(name)} is infinite in row {infinite[0]} (counting from 0). "
                "Make such cells finite or missing."
            )
            raise InvalidInputError("infinite_value", message, "file")
        return numbers
    if isinstance(dtype, pl.Datetime):
        return column.dt.convert_time_zone("UTC").dt.replace_time_zone(None) if dtype.time_zone else column
    if dtype in (pl.Boolean, pl.Date):
        return column
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null, pl.Time):
        return column.cast(pl.String)
    raise InvalidInputError(
        "unsupported_column",
        f"Column {quote(name)} is of type {dtype}. Drop it, or turn it into numbers, text, booleans or dates.",
        "file",
    )


def to_parquet(frame: Frame) -> bytes:
    buffer = io.BytesIO()
    pl.DataFrame(frame).write_parquet(
        buffer, compression="zstd", compression_level=1, metadata={"foldwise_format": FORMAT_VERSION}
    )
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
