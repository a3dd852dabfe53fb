"""A caller's Parquet file as a typed table."""

import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs, ReadOptions
from foldwise.tables.column_doubts import TIMES_ROUNDED, ReadColumn, doubt_columns
from foldwise.tables.column_types import infer_type
from foldwise.tables.frame import ReadTable, by_row, name_columns
from foldwise.wording import quote, quote_all

_DAMAGED = 3
_DECODE = f"""
import sys, polars
try:
    table = polars.read_parquet(sys.argv[1], glob=False, hive_partitioning=False)
    table.write_ipc_stream(sys.stdout.buffer, compression="uncompressed")
except BaseException as error:
    print(error, file=sys.stderr)
    sys.exit({_DAMAGED})
"""
_EPOCH = datetime(1970, 1, 1)
_TICKS = {"ms": timedelta(milliseconds=1), "us": timedelta(microseconds=1)}


def read_parquet(path: Path, options: ReadOptions) -> ReadTable:
    for option, field in ReadOptions.model_fields.items():
        if option != "format" and getattr(options, option) != field.default:
            message = f"`{option}` is for CSV files, and this one is Parquet, which has its own types. Leave it out."
            raise InvalidInputError("invalid_option", message, option)
    table = _decode(path)
    given = dict(zip(name_columns(table.columns, "file"), table.get_columns(), strict=True))
    frame = {name: _normalise(name, column.alias("")) for name, column in given.items()}
    notices = doubt_columns(ReadColumn(name, column, column) for name, column in frame.items())
    if rounded := [name for name, column in given.items() if _has_nanoseconds(column)]:
        notices.append(Notice("times_rounded", TIMES_ROUNDED.format(quote_all(rounded))))
    return ReadTable(frame, ReadAs(format="parquet"), notices)


def _decode(path: Path) -> pl.DataFrame:
    """In a process of its own, since one wrong byte can make polars abort the process that it runs in."""
    child = subprocess.run([sys.executable, "-P", "-c", _DECODE, path], stdin=subprocess.DEVNULL, capture_output=True)
    if child.returncode == 0:
        return pl.read_ipc_stream(child.stdout)
    said = child.stderr.decode(errors="replace").strip()
    if child.returncode == 1:
        raise RuntimeError(f"The Parquet reader did not start: {said}")
    cause = said.rpartition("\n")[2][:200] if child.returncode == _DAMAGED else "it needs more memory than there is"
    message = f"The file cannot be read as whole, valid Parquet ({cause}). Write or send it again."
    raise InvalidInputError("unreadable_file", message, "file")


def _normalise(name: str, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        numbers = column.cast(pl.Float64).fill_nan(None)
        _refuse_rows(name, numbers.is_infinite(), "infinite_value", "is infinite")
        return numbers
    if dtype.is_integer() and (whole := column.cast(pl.Int64, strict=False)).count() == column.count():
        return whole
    if dtype.is_numeric():
        # By its digits, as in a CSV file, so that an identifier too long for a number keeps them.
        return infer_type(column.cast(pl.String))
    if dtype in (pl.Date, pl.Datetime):
        return _times(name, column)
    if dtype == pl.Boolean:
        return column
    if dtype == pl.Time:
        return column.dt.to_string("%H:%M:%S%.f")
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        return column.cast(pl.String).replace("", None)
    raise InvalidInputError(
        "unsupported_column",
        f"Column {quote(name)} is of type {dtype.base_type()}. Drop it, or turn it into numbers, text, booleans "
        "or dates.",
        "file",
    )


def _times(name: str, column: pl.Series) -> pl.Series:
    """Works on the stored counts, which are of UTC whatever the zone, since polars panics at far-off dates."""
    ticks, unit = column.to_physical(), getattr(column.dtype, "time_unit", None)
    if unit == "ns":
        ticks, unit = ticks // 1000, "us"
    tick = _TICKS[unit] if unit else timedelta(days=1)
    within = ticks.is_between((datetime.min - _EPOCH) // tick, (datetime.max - _EPOCH) // tick)
    _refuse_rows(name, ~within, "date_out_of_range", "is outside the years 1 to 9999")
    return (ticks * (tick // _TICKS["us"])).cast(pl.Datetime("us")) if unit else column


def _has_nanoseconds(column: pl.Series) -> bool:
    return getattr(column.dtype, "time_unit", None) == "ns" and (column.to_physical() % 1000 != 0).any()


def _refuse_rows(name: str, faulty: pl.Series, code: str, fault: str) -> None:
    if len(rows := faulty.arg_true()):
        message = f"Column {quote(name)} {fault} in {by_row(rows[0])}. Correct such cells, or make them missing."
        raise InvalidInputError(code, message, "file")
