"""A caller's Parquet or Arrow file as a raw table."""

import os
import re
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import polars as pl
from polars.datatypes import DataTypeClass

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs, ReadOptions
from foldwise.tables import lists
from foldwise.tables.column_doubts import TIMES_ROUNDED
from foldwise.tables.column_options import name_columns
from foldwise.tables.flattening import Choice
from foldwise.tables.formats import ARROW_STREAM, damaged, first_line_of, read_head
from foldwise.tables.frame import by_row, refuse_rows
from foldwise.tables.limits import Limits
from foldwise.tables.lists import Lists
from foldwise.tables.raw_table import Fields, Part, RawColumn, RawTable, Unfit, held
from foldwise.wording import quote, quote_all

# Without this, polars panics at a zone such as +05:30. Only the stored counts are used, which are of UTC.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"

_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
# How polars says that a file is valid, and beyond it.
_LACKING = re.compile(r"(?i)not (yet )?(support|implemented)|could not import from|precision must be between")
_EPOCH = datetime(1970, 1, 1)
_TICKS = {"ms": timedelta(milliseconds=1), "us": timedelta(microseconds=1)}
_TEXTS = (pl.String, pl.Categorical, pl.Enum, pl.Null)
# What these store is what they mean. A pandas period, for one, stores a count of months or days.
_PLAIN_EXTENSIONS = ("arrow.fixed_shape_tensor", "arrow.json", "arrow.bool8", "pandas.interval")


def read_arrow(path: Path, format_: str, options: ReadOptions, limits: Limits) -> RawTable:
    choice = Choice(options)
    try:
        scan = _scan(path, format_)
        found = scan.collect_schema().names()
        names, _ = name_columns(found, options.column_names)
        wanted = [place for place, name in enumerate(names) if choice.may_keep(name)]
        # A file states its shape, so too large a one is refused unread. A stream does not.
        n_rows = scan.select(pl.len()).collect().item()
        limits.check_shape(n_rows, len(wanted))
        columns = _collect(scan, wanted)
        timed = {place: c for place, c in columns.items() if isinstance(c, pl.Series) and _counts_nanoseconds(c.dtype)}
        if timed and format_ == "parquet":
            columns |= dict(zip(timed, _read_in_microseconds(path, list(timed.values())), strict=True))
    except _FAILURES as error:
        raise _unreadable(format_.title(), error) from None
    rounded = [names[place] for place, column in timed.items() if _loses_nanoseconds(column)]
    notices = [Notice("times_rounded", TIMES_ROUNDED.format(quote_all(rounded)))] if rounded else []
    parts = {place: partial(_part, names[place], c) if isinstance(c, pl.Series) else c for place, c in columns.items()}
    raw = [(name, parts.get(place)) for place, name in enumerate(found)]
    return RawTable(raw, n_rows, by_row, ReadAs(format=format_), notices)


def _scan(path: Path, format_: str) -> pl.LazyFrame:
    if format_ == "parquet":
        return pl.scan_parquet(path, glob=False, hive_partitioning=False)
    if read_head(path).startswith(ARROW_STREAM):
        return pl.read_ipc_stream(path).lazy()
    return pl.scan_ipc(path, glob=False, hive_partitioning=False)


def _collect(scan: pl.LazyFrame, places: list[int]) -> dict[int, pl.Series | Unfit]:
    """Where polars lacks a type or an encoding, halving finds the columns that have it."""
    try:
        return dict(zip(places, scan.select(pl.nth(places)).collect(), strict=True))
    except _FAILURES as error:
        if not _LACKING.search(str(error)):
            raise
        if len(places) == 1:
            return {places[0]: Unfit(f"has a type or an encoding that the reader lacks ({_cause(error)})")}
    return _collect(scan, places[: len(places) // 2]) | _collect(scan, places[len(places) // 2 :])


def _cause(error: BaseException) -> str:
    """Without the wrapping of a panic."""
    inner = re.search(r'unwrap\(\).*?"(.*)"', str(error))
    return first_line_of(inner[1] if inner else error).partition(". ")[0]


def _unreadable(format_name: str, error: BaseException) -> InvalidInputError:
    if isinstance(error, pl.exceptions.DuplicateError):
        message = f"Two columns of the file share a name ({_cause(error)}). Rename one, or upload the table as CSV."
        return InvalidInputError("duplicate_column", message, "file")
    if not _LACKING.search(str(error)):
        return damaged(format_name, error)
    message = (
        f"The file uses a feature of {format_name} that the reader lacks, such as a list view, a union, an "
        f"interval or run-end encoding ({_cause(error)}). Write it with plain types, or as CSV or JSON Lines."
    )
    return InvalidInputError("unreadable_file", message, "file")


def _counts_nanoseconds(dtype: pl.DataType | DataTypeClass) -> bool:
    return _in_microseconds(dtype) != dtype


def _in_microseconds(dtype: pl.DataType | DataTypeClass) -> pl.DataType | DataTypeClass:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.Map):
        return pl.Map(dtype.key, _in_microseconds(dtype.value))
    return pl.Datetime("us", dtype.time_zone) if isinstance(dtype, pl.Datetime) and dtype.time_unit == "ns" else dtype


def _read_in_microseconds(path: Path, columns: list[pl.Series]) -> pl.DataFrame:
    """polars reads INT96 as nanoseconds unless told otherwise, and those reach only from 1677 to 2262."""
    return pl.scan_parquet(
        path,
        glob=False,
        hive_partitioning=False,
        schema={column.name: _in_microseconds(column.dtype) for column in columns},
        extra_columns="ignore",
        cast_options=pl.ScanCastOptions(datetime_cast="nanosecond-downcast"),
    ).collect()


def _loses_nanoseconds(column: pl.Series) -> bool:
    if isinstance(column.dtype, pl.Map):
        return _loses_nanoseconds(column.map.values().explode())
    if isinstance(column.dtype, pl.Struct):
        return any(_loses_nanoseconds(field) for field in column.struct.unnest() if _counts_nanoseconds(field.dtype))
    # The largest count stands for an INT96 time that is out of reach.
    ticks = column.to_physical()
    return bool(((ticks % 1000 != 0) & (ticks != 2**63 - 1)).any())


def _part(name: str, column: pl.Series) -> Part:
    dtype, column = column.dtype, column.alias("")
    if isinstance(dtype, pl.BaseExtension):
        if dtype.ext_name() not in _PLAIN_EXTENSIONS:
            return Unfit(f"is of type {quote(dtype.ext_name())}")
        stored = column.ext.storage()
        return _part(name, stored != 0 if dtype.ext_name() == "arrow.bool8" else stored)
    if isinstance(dtype, pl.Struct) and dtype.fields:
        return _struct(name, {field.name: field for field in column.struct.unnest()})
    if isinstance(dtype, pl.Map) and (dtype.key in _TEXTS or dtype.key.is_integer()):
        return _map(name, column)
    if isinstance(dtype, pl.List | pl.Array):
        return _list(Lists.of(column.cast(pl.List(dtype.inner))))
    if dtype.is_numeric():
        return held(_numbers(column), "plain")
    if dtype in (pl.Date, pl.Datetime):
        return RawColumn(partial(_times, name, column), "text")
    if dtype == pl.Boolean:
        return held(column, "text")
    if dtype == pl.Time:
        return held(column.dt.to_string("%H:%M:%S%.f"), "text")
    if dtype in (*_TEXTS, pl.Binary):
        text = _text(column)
        return Unfit("is of type Binary, and no UTF-8 text") if text is None else held(text.replace("", None), "text")
    return Unfit(f"is of type {dtype.base_type()}")


def _struct(name: str, fields: dict[str, pl.Series]) -> Part:
    is_spark = fields.keys() == {*lists.SPARK_FIELDS} and lists.is_spark_vector(fields.keys(), fields["type"])
    if is_spark and fields["values"].dtype == pl.List(pl.Float64) and fields["indices"].dtype == pl.List:
        values = Lists.of(fields["values"])
        numbers = Lists(values.lengths, _numbers(values.items))
        return lists.as_spark_vectors(fields["size"], Lists.of(fields["indices"]), numbers)
    return Fields({key: partial(_part, f"{name}.{key}", field) for key, field in fields.items()})


def _map(name: str, column: pl.Series) -> Part:
    """Read as an object is, with a field for each key that occurs."""
    entries = Lists.of(column.map.entries())
    keys, values = entries.items.struct.unnest()
    if not len(keys):
        return held(pl.Series(dtype=pl.String).clear(len(column)), "text")
    places = pl.DataFrame({"key": keys.cast(pl.String)}).with_row_index().group_by("key", maintain_order=True).all()

    def field(key: str, place: int) -> Part:
        chosen = places["index"][place]
        of_each_row = chosen.clear(len(column)).scatter(entries.rows[chosen.to_numpy()], chosen)
        return _part(f"{name}.{key}", values.gather(of_each_row))

    return Fields({key: partial(field, key, place) for place, key in enumerate(places["key"])})


def _list(found: Lists) -> Part:
    dtype = found.items.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return lists.as_vectors(Lists(found.lengths, _numbers(found.items) if dtype.is_numeric() else found.items))
    if dtype in (*_TEXTS, pl.Binary) and (texts := _text(found.items)) is not None:
        return lists.as_joined_text(Lists(found.lengths, texts))
    return Unfit(f"holds lists whose items are of type {dtype.base_type()}")


def _numbers(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype.is_integer() and (whole := column.cast(pl.Int64, strict=False)).count() == column.count():
        return whole
    # By its digits, as in a CSV file, so that an identifier too long for a number keeps them.
    return column.cast(pl.String)


def _text(column: pl.Series) -> pl.Series | None:
    try:
        return column.cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return None


def _times(name: str, column: pl.Series) -> pl.Series:
    """Works on the stored counts, which are of UTC whatever the zone, since polars panics at far-off dates."""
    ticks, unit = column.to_physical(), getattr(column.dtype, "time_unit", None)
    if unit == "ns":
        ticks, unit = ticks // 1000, "us"
    tick = _TICKS[unit] if unit else timedelta(days=1)
    within = ticks.is_between((datetime.min - _EPOCH) // tick, (datetime.max - _EPOCH) // tick)
    refuse_rows(name, ~within, "date_out_of_range", "is outside the years 1 to 9999")
    return (ticks * (tick // _TICKS["us"])).cast(pl.Datetime("us")) if unit else column
