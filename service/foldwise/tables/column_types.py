"""Gives a column of text its type, judged on all of its rows."""

from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal

import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ColumnType
from foldwise.tables.frame import Place, by_row
from foldwise.wording import count, quote

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
# These mean missing among numbers, booleans and dates. In a text column they may be real values.
MISSING_MARKERS = ["na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "none", "?", "-", "."]
ZONE = r"(Z|[+-][0-9]{2}(:?[0-9]{2})?)"

_WHOLE = r"^[+-]?[0-9]+$"
_LONG_WHOLE = r"^[+-]?[0-9]{16,}(\.0*)?$"
_PADDED = r"^[+-]?0[0-9]"
_DATE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
_TIME = rf"[T ][0-9]{{2}}:[0-9]{{2}}(:[0-9]{{2}}(\.[0-9]+)?)?{ZONE}?$"


def blank_out(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None)


def _numbers(cells: pl.Series) -> pl.Series:
    if cells.str.contains(_WHOLE).all():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return whole
    numbers = cells.cast(pl.Float64, strict=False)
    return blank_out(numbers, ~numbers.is_finite())


def _booleans(cells: pl.Series) -> pl.Series:
    words = {"true": True, "false": False}
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


def parse_times(cells: pl.Series) -> pl.Series:
    """ISO 8601 in the years 1 to 9999. A time without a zone is taken for UTC."""
    if cells.str.contains(_DATE + "$").all():
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
        return blank_out(dates, dates < date.min)
    full = (
        blank_out(cells, ~cells.str.contains(f"{_DATE}($|{_TIME})"))
        .str.replace(" ", "T", literal=True)
        .str.replace(f"({_DATE})$", "${1}T00:00")
        .str.replace(r"(T[0-9]{2}:[0-9]{2})($|[Z+-])", "${1}:00${2}")
        .str.replace(r"(T[0-9:.]+)Z?$", "${1}+00")
        .str.replace(r"([+-][0-9]{2})$", "${1}:00")
    )
    zoned = full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", time_zone="UTC", strict=False)
    times = zoned.dt.replace_time_zone(None)
    return blank_out(times, ~times.is_between(datetime.min, datetime.max))


# Each gives null for a cell that it cannot read.
_PARSERS: dict[ColumnType, Callable[[pl.Series], pl.Series]] = {
    "number": _numbers,
    "boolean": _booleans,
    "datetime": parse_times,
}


def without_markers(cells: pl.Series) -> pl.Series:
    cells = cells.str.strip_chars()
    return blank_out(cells, cells.str.to_lowercase().is_in([*MISSING_MARKERS, ""]))


def find_identifier(cells: pl.Series) -> str | None:
    """The first of these numerals whose digits a number would not keep: `007`, or too long a whole number."""
    if len(padded := cells.filter(cells.str.contains(_PADDED))):
        return str(padded[0])
    long = cells.filter(cells.str.contains(_LONG_WHOLE))
    if len(long) and cells.str.contains(_WHOLE).all():
        return next(iter(long.filter(long.cast(pl.Int64, strict=False).is_null())), None)
    return next((cell for cell in long if Decimal(cell) != Decimal(float(cell))), None)


def infer_type(cells: pl.Series) -> pl.Series:
    """Numbers, booleans or ISO dates if every cell is one, and otherwise the text as it is."""
    present = without_markers(cells)
    head = present.drop_nulls().head(100)
    if not len(head):
        return cells
    for type_, parse in _PARSERS.items():
        if parse(head).has_nulls():
            continue
        parsed = parse(present)
        if parsed.null_count() == present.null_count() and not (type_ == "number" and find_identifier(present)):
            return parsed
    return cells


def unreadable_rows(present: pl.Series, type_: ColumnType) -> pl.Series:
    return (_PARSERS[type_](present).is_null() & present.is_not_null()).arg_true()


def cast_text(cells: pl.Series, type_: ColumnType, name: str, location: str, place: Place = by_row) -> pl.Series:
    """Where the type is asked for, `007` is 7, and a long whole number is rounded."""
    if type_ == "text":
        return cells
    present = without_markers(cells)
    parsed = _PARSERS[type_](present)
    if parsed.null_count() > present.null_count():
        unread = unreadable_rows(present, type_)
        raise InvalidInputError(
            "wrong_column_type",
            f"Column {quote(name)} must be of type {type_}, but {place(unread[0])} holds "
            f"{quote(cells[unread[0]])}; {count(len(unread), 'row')} in all cannot be read. Correct them, or "
            "make them missing.",
            location,
        )
    return parsed
