"""Columns as the core takes them."""

import numpy as np
import polars as pl

from foldwise.core.arrays import Flags, Floats, Ints, as_ints
from foldwise.core.labels import MISSING, Categories
from foldwise.core.sorting import rank_whole
from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ColumnType
from foldwise.tables.column_types import cast_text
from foldwise.tables.dates import parse_iso
from foldwise.tables.frame import Frame, blank_out, require_column, type_of
from foldwise.tables.writing import as_text, times_as_text
from foldwise.wording import count, quote


def as_numbers(column: pl.Series, name: str, location: str) -> Floats:
    """NaN where missing. A boolean is 0 or 1, and text must spell numbers."""
    column = column.cast(pl.Int64) if column.dtype == pl.Boolean else column
    numbers = _as_type(column, "number", name, location).cast(pl.Float64)
    # polars would join the chunks in new pages, which take longer to fault in than to fill.
    return np.concatenate(numbers.get_chunks()) if numbers.n_chunks() > 1 else numbers.to_numpy()


def as_complete_numbers(frame: Frame, name: str, location: str, needed: Flags | None = None) -> Floats:
    """Refuses a missing cell in a row that is needed; in any other it is zero."""
    require_column(name, frame, location)
    numbers = as_numbers(frame[name], name, location)
    missing = np.isnan(numbers)
    if len(rows := np.flatnonzero(missing if needed is None else missing & needed)):
        message = (
            f"Column {quote(name)} is missing in {count(len(rows), 'row')}, first in row {rows[0]} "
            "(counting from 0). Fill them in."
        )
        raise InvalidInputError("missing_values", message, location)
    return np.where(missing, 0, numbers)


def as_seconds(column: pl.Series, name: str, location: str) -> Floats:
    """Times, as seconds since 1970 began in UTC."""
    times = _as_type(column, "datetime", name, location).cast(pl.Datetime("us"))
    return np.asarray(times.to_physical().cast(pl.Float64).to_numpy() / 1e6)


def as_categories(column: pl.Series) -> Categories:
    if counted := _rank_if_whole(column):
        spelt = Categories.of(counted[0].astype(np.int64).tolist())
        return Categories(spelt.levels, as_ints(spelt.codes).take(counted[1]))
    column = times_as_text(column)
    distinct = column.unique().drop_nulls().sort()
    spelt = Categories.of(distinct.to_list())
    if column.dtype == pl.String:
        places = column.cast(pl.Enum(distinct)).to_physical()
    else:
        places = blank_out(distinct.search_sorted(column), column.is_null())
    places = places.cast(pl.Int64).fill_null(MISSING)
    return Categories(spelt.levels, np.append(spelt.codes, MISSING)[places.to_numpy()])


def leniently_as(column: pl.Series, like: pl.Series) -> pl.Series:
    """In another column's type, by spelling. A cell that cannot be read so becomes missing."""
    if type_of(column) == type_of(like):
        return column
    text = as_text(column).str.strip_chars()
    if type_of(like) == "number":
        numbers = text.cast(pl.Float64, strict=False)
        whole = text.cast(pl.Int64, strict=False)
        return whole if whole.count() == numbers.count() else blank_out(numbers, ~numbers.is_finite())
    if type_of(like) == "boolean":
        truths = {"true": True, "1": True, "false": False, "0": False}
        return text.str.to_lowercase().replace_strict(truths, default=None, return_dtype=pl.Boolean)
    return parse_iso(text) if type_of(like) == "datetime" else text


def places_in_order(column: pl.Series) -> Ints:
    """Each cell's place among the distinct values, in ascending order. Missing cells come first."""
    if counted := _rank_if_whole(column):
        return counted[1]
    return (column.rank("dense").cast(pl.Int32) - (not column.has_nulls())).fill_null(0).to_numpy()


def _rank_if_whole(column: pl.Series) -> tuple[Floats, Ints] | None:
    is_whole = column.dtype == pl.Int64 and len(column) and not column.has_nulls()
    return rank_whole(column.to_numpy()) if is_whole else None


def _as_type(column: pl.Series, wanted: ColumnType, name: str, location: str) -> pl.Series:
    if type_of(column) == wanted:
        return column
    if type_of(column) == "text" or not column.count():
        return cast_text(column.cast(pl.String), wanted, name, location)
    message = f"Column {quote(name)} must be of type {wanted}, but is of type {type_of(column)}. Convert it."
    raise InvalidInputError("wrong_column_type", message, location)
