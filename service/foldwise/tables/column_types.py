"""Gives a column of text its type, judged on all of its rows."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ColumnType, ReadOptions
from foldwise.tables import dates, numbers
from foldwise.tables.frame import Place, blank_out, by_row
from foldwise.wording import count, quote

# Among numbers these are as often a way to write zero.
PERHAPS_ZERO = ["none", "-", "--", "\u2013", "\u2014"]
# These mean missing among numbers, booleans and dates. In a text column they may be real values.
MISSING_MARKERS = ["na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "#null!", "\\n", "?", ".", *PERHAPS_ZERO]
_MARKER = f"(?i)^\\s*({'|'.join(map(pl.escape_regex, MISSING_MARKERS))})?\\s*$"
_HEAD_CELLS = 50


@dataclass(frozen=True)
class Spelling:
    """One way to write a type. It holds where the read option `option` has the value `choice`, or always."""

    type: ColumnType
    pattern: str
    parse: Callable[[pl.Series], pl.Series]
    option: str | None = None
    choice: str = ""


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's values under each value of `option` that fits it; under "" alone if no option bears on them."""

    by_choice: dict[str, pl.Series]
    option: str | None = None

    @property
    def first(self) -> pl.Series:
        return next(iter(self.by_choice.values()))


def _parse_booleans(cells: pl.Series) -> pl.Series:
    words = {"true": True, "false": False}
    return cells.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)


_WHOLE = Spelling("number", numbers.WHOLE, numbers.parse_whole)
_BOOLEAN = Spelling("boolean", "(?i)^(true|false)$", _parse_booleans)
ISO_DATE = Spelling("datetime", dates.ISO, dates.parse_iso)
PLAIN = (_WHOLE, Spelling("number", numbers.NUMBER, numbers.parse_plain), _BOOLEAN, ISO_DATE)


def written_spellings(options: ReadOptions) -> tuple[Spelling, ...]:
    """What people write, as far as the options leave it open."""
    decimals = [
        Spelling("number", numbers.written_pattern(mark), partial(numbers.parse_written, decimal=mark), "decimal", mark)
        for mark in options.decimal or ".,"
    ]
    orders = [
        Spelling("datetime", dates.WRITTEN, partial(dates.parse_written, order=order), "date_order", order)
        for order in ([options.date_order] if options.date_order else ["dmy", "mdy"])
    ]
    return (_WHOLE, *decimals, _BOOLEAN, ISO_DATE, *orders)


def is_marker(cell: str) -> bool:
    return not cell or cell.lower() in MISSING_MARKERS


def without_markers(cells: pl.Series) -> pl.Series:
    return blank_out(cells, cells.str.contains(_MARKER))


def infer_type(cells: pl.Series, spellings: Sequence[Spelling] = PLAIN) -> Readings | None:
    """Of trimmed cells. None if they are text."""
    found = _read(cells, spellings)
    if not found or not found.first.count():
        return None
    return None if found.first.dtype.is_numeric() and numbers.find_identifier(cells) else found


def require_type(
    cells: pl.Series, type_: ColumnType, spellings: Sequence[Spelling], name: str, location: str, place: Place
) -> Readings:
    """Where the type is asked for, `007` is 7, and a long whole number is rounded."""
    if found := _read(cells, [spelling for spelling in spellings if spelling.type == type_]):
        return found
    unread = unreadable_rows(cells, type_, spellings)
    raise InvalidInputError(
        "wrong_column_type",
        f"Column {quote(name)} must be of type {type_}, but {place(unread[0])} holds {quote(cells[unread[0]])}; "
        f"{count(len(unread), 'row')} in all cannot be read. Correct them, or make them missing.",
        location,
    )


def cast_text(cells: pl.Series, type_: ColumnType, name: str, location: str) -> pl.Series:
    """For a stored column that is used as another type. No read option is at hand, so it must be plain."""
    return require_type(cells.str.strip_chars(), type_, PLAIN, name, location, by_row).first


def unreadable_rows(cells: pl.Series, type_: ColumnType, spellings: Sequence[Spelling]) -> pl.Series:
    """Under the spelling that reads most."""
    present = without_markers(cells).is_not_null()
    tried = [(spelling.parse(cells).is_null() & present).arg_true() for spelling in spellings if spelling.type == type_]
    return min(tried, key=len)


def _read(cells: pl.Series, spellings: Sequence[Spelling]) -> Readings | None:
    """By the first spelling that reads every cell, and its rivals under the same option."""
    head = [cell for cell in cells.drop_nulls().head(_HEAD_CELLS).to_list() if not is_marker(cell)]
    for option, rivals in groupby(spellings, lambda spelling: spelling.option):
        found: dict[str, pl.Series] = {}
        for spelling in rivals:
            if all(map(re.compile(spelling.pattern).match, head)) and _is_complete(cells, got := spelling.parse(cells)):
                if option is None:
                    return Readings({"": got})
                found[spelling.choice] = got
        if len(found) > 1 and pl.Series.equals(*found.values()):
            return Readings({"": found.popitem()[1]})
        if found:
            return Readings(found, option)
    return None


def _is_complete(cells: pl.Series, parsed: pl.Series) -> bool:
    return parsed.null_count() == cells.null_count() or not without_markers(cells.filter(parsed.is_null())).count()
