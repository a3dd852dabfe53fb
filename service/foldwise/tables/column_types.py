"""Gives a column of text its type, judged on all of its rows."""

from collections.abc import Callable

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ColumnType
from foldwise.tables.frame import Frame
from foldwise.wording import count, join_some, quote, quote_all

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# These mean missing among numbers, booleans and dates. In a text column they may be real values.
MISSING_MARKERS = ["na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."]

_WHOLE = r"^[+-]?[0-9]+$"
_PADDED = r"^0[0-9]"
_FORMATTED_NUMBER = r"^[-−+(]?[$€£]? ?[-−]?[0-9][0-9.,'’\s]*([eE][+-]?[0-9]+)? ?[%$€£)]?$"  # noqa: RUF001
_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = r"[T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[+-][0-9]{2}:?[0-9]{2})?$"


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.str.contains(_WHOLE).all():
        return cells.cast(pl.Int64, strict=False)
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _booleans(cells: pl.Series) -> pl.Series:
    words = {"true": True, "false": False}
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def _datetimes(cells: pl.Series) -> pl.Series:
    if cells.str.contains(_DATE + "$").all():
        return cells.str.to_date("%Y-%m-%d", strict=False)
    cells = cells.set(~cells.str.contains(f"{_DATE}($|{_TIME})").fill_null(True), None)
    full = (
        cells.str.replace(" ", "T", literal=True)
        .str.replace(f"({_DATE})$", "${1}T00:00")
        .str.replace(r"(T[0-9]{2}:[0-9]{2})($|[Z+-])", "${1}:00${2}")
        .str.replace(r"(T[0-9:.]+)Z?$", "${1}+00:00")
    )
    parsed = full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", time_zone="UTC", strict=False)
    return parsed.dt.replace_time_zone(None)


# Each gives null for a cell that it cannot read.
_PARSERS: dict[ColumnType, Callable[[pl.Series], pl.Series]] = {
    "number": _numbers,
    "boolean": _booleans,
    "datetime": _datetimes,
}


def _without_markers(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return cells.set(cells.str.to_lowercase().is_in([*MISSING_MARKERS, ""]).fill_null(False), None)


def infer_type(cells: pl.Series) -> pl.Series:
    """Numbers, booleans or ISO dates if every cell is one. `007` is a name, not a number."""
    present = _without_markers(cells)
    head = present.drop_nulls().head(100)
    if not len(head):
        return cells
    for type_, parse in _PARSERS.items():
        if parse(head).has_nulls() or (type_ == "number" and present.str.contains(_PADDED).any()):
            continue
        parsed = parse(present)
        if parsed.null_count() == present.null_count():
            return parsed
    return cells


def cast_text(cells: pl.Series, type_: ColumnType, name: str, location: str) -> pl.Series:
    if type_ == "text":
        return cells
    present = _without_markers(cells)
    parsed = _PARSERS[type_](present)
    unread = (parsed.is_null() & present.is_not_null()).arg_true()
    if len(unread):
        raise InvalidInputError(
            "wrong_column_type",
            f"Column {quote(name)} must be of type {type_}, but row {unread[0]} (counting from 0) holds "
            f"{quote(cells[unread[0]])}; {count(len(unread), 'row')} in all cannot be read. Correct them, or "
            "make them missing.",
            location,
        )
    return parsed


def warn_of_text(frame: Frame) -> list[Notice]:
    """Of text columns that were perhaps meant otherwise."""
    numeric, marked = [], []
    for name, column in frame.items():
        if column.dtype != pl.String:
            continue
        present = _without_markers(column)
        strays = (~present.str.contains(NUMBER)).arg_true()
        if len(strays) and 2 * present.str.contains(_FORMATTED_NUMBER).sum() > present.count():
            numeric.append(f"{quote(name)} has {quote(column[strays[0]])} in row {strays[0]}")
        elif present.null_count() > column.null_count():
            markers = column.filter(present.is_null()).drop_nulls().unique(maintain_order=True)
            marked.append(f"{quote(name)} has {quote_all(markers, 3)}")
    notices = []
    if numeric:
        message = (
            f"Some columns look like numbers but were read as text, so a model would take them for categories: "
            f"{join_some(numeric)} (counting from 0). Write plain numbers with a decimal point, or list stray "
            "words under `missing`."
        )
        notices.append(Notice("numbers_read_as_text", message))
    if marked:
        message = (
            f"Some text cells were kept as values but may mean missing: {join_some(marked)}. "
            "If they do, upload the file with them listed under `missing`."
        )
        notices.append(Notice("possible_missing_marker", message))
    return notices
