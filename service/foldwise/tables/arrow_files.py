"""A caller's Parquet or Arrow file as a raw table."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs
from foldwise.tables.column_doubts import TIMES_ROUNDED
from foldwise.tables.formats import ARROW_STREAM, damaged, read_head
from foldwise.tables.frame import by_row
from foldwise.tables.limits import Limits
from foldwise.tables.raw_table import RawColumn, RawTable, held
from foldwise.wording import quote, quote_all

_EPOCH = datetime(1970, 1, 1)
_TICKS = {"ms": timedelta(milliseconds=1), "us": timedelta(microseconds=1)}


def read_arrow(path: Path, format_: str, limits: Limits) -> RawTable:
    try:
        table = _decode(path, format_, limits)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(format_.title(), error) from None
    rounded = [column.name for column in table if _has_nanoseconds(column)]
    notices = [Notice("times_rounded", TIMES_ROUNDED.format(quote_all(rounded)))] if rounded else []
    return RawTable(list(map(_raw_column, table)), len(table), by_row, ReadAs(format=format_), notices)


def _decode(path: Path, format_: str, limits: Limits) -> pl.DataFrame:
    """A file states its shape, so too large a one is refused unread. A stream does not."""
    if format_ == "parquet":
        scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    elif read_head(path).startswith(ARROW_STREAM):
        scan = pl.read_ipc_stream(path).lazy()
    else:
        scan = pl.scan_ipc(path, glob=False, hive_partitioning=False)
    limits.check_shape(scan.select(pl.len()).collect().item(), len(scan.collect_schema()))
    return scan.collect()


def _raw_column(column: pl.Series) -> RawColumn:
    name, dtype = column.name, column.dtype
    column = column.alias("")
    if dtype.is_integer() and (whole := column.cast(pl.Int64, strict=False)).count() == column.count():
        return held(name, whole, "text")
    if dtype.is_numeric() and not dtype.is_float():
        # By its digits, as in a CSV file, so that an identifier too long for a number keeps them.
        return held(name, column.cast(pl.String), "plain")
    return held(name, _normalise(name, column), "text")


def _normalise(name: str, column: pl.Series) -> pl.Series:
    dtype = column.dtype
    if dtype.is_float():
        numbers = column.cast(pl.Float64).fill_nan(None)
        _refuse_rows(name, numbers.is_infinite(), "infinite_value", "is infinite")
        return numbers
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
