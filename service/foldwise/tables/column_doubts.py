"""Warnings about columns that were perhaps meant otherwise than they were read."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from foldwise.core.labels import likeness
from foldwise.errors import Notice
from foldwise.tables.column_types import ZONE, find_identifier, unreadable_rows, without_markers
from foldwise.tables.frame import Place, by_row, type_of
from foldwise.wording import join_some, quote, quote_all

_LIKE_NUMBER = r"(?i)^[-−+(]?[$€£]? ?[-−]?([.,]?\d[\d.,．'’\s]*(e[+-]?\d+)?|inf|infinity) ?[%$€£)]?$"  # noqa: RUF001
_LIKE_DATE = r"^([0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.]([0-9]{2}){1,2})([T ].*)?$"
_CODE = r"^-?[0-9]{1,15}$"
_MOST_CODES = 20
_MOST_LABELS = 1000
# Among numbers these are as often a way to write zero.
_PERHAPS_ZERO = ["none", "-"]


@dataclass(frozen=True, eq=False)
class ReadColumn:
    """`source` is what the caller sent, and `typed` what became of it."""

    name: str
    source: pl.Series
    typed: pl.Series
    place: Place = by_row

    @cached_property
    def present(self) -> pl.Series:
        return without_markers(self.source)

    @cached_property
    def distinct(self) -> pl.Series:
        return self.source.drop_nulls().unique(maintain_order=True)

    def is_mostly(self, pattern: str) -> bool:
        matches = self.present.str.contains(pattern)
        return matches.any() and 2 * matches.sum() >= matches.count()

    def cell(self, row: int) -> str:
        return f"{quote(self.source[row])} in {self.place(row)}"


def _numbers_as_text(column: ReadColumn) -> str | None:
    if not column.is_mostly(_LIKE_NUMBER) or column.is_mostly(_LIKE_DATE):
        return None
    present = column.present
    if len(strays := unreadable_rows(present, "number")):
        return column.cell(strays[0])
    if present.str.contains(_CODE).all() and len(column.distinct) <= _MOST_CODES:
        return None
    if identifier := find_identifier(present):
        return f"{column.cell((present == identifier).arg_true()[0])}, whose digits a number would not keep"
    return "its numbers as strings"


def _dates_as_text(column: ReadColumn) -> str | None:
    if not column.is_mostly(_LIKE_DATE):
        return None
    strays = unreadable_rows(column.present, "datetime")
    return column.cell(strays[0]) if len(strays) else "its dates as strings"


def _markers_kept(column: ReadColumn) -> str | None:
    return quote_all(column.distinct.filter(without_markers(column.distinct).is_null()), 3)


def _similar_labels(column: ReadColumn) -> str | None:
    first_of: dict[str, str] = {}
    for label in column.distinct if len(column.distinct) <= _MOST_LABELS else ():
        first = first_of.setdefault(likeness(unicodedata.normalize("NFKC", label)), label)
        if first != label:
            return f"both {quote(first)} and {column.cell((column.source == label).arg_true()[0])}"
    return None


def _perhaps_zero(column: ReadColumn) -> str | None:
    rows = (column.typed.is_null() & column.source.str.to_lowercase().is_in(_PERHAPS_ZERO)).arg_true()
    return column.cell(rows[0]) if len(rows) else None


def _mixed_zones(column: ReadColumn) -> str | None:
    bare = (~column.present.str.contains(f":[0-9.]+{ZONE}$")).arg_true()
    has_offset = column.present.str.contains(r":[0-9.]+[+-][0-9:]*[1-9]").any()
    return column.cell(bare[0]) if has_offset and len(bare) else None


def _finer_than_microseconds(column: ReadColumn) -> str | None:
    rows = column.source.str.contains(r"\.[0-9]{6}0*[1-9]").arg_true()
    return column.cell(rows[0]) if len(rows) else None


@dataclass(frozen=True)
class _Doubt:
    """`find` says what a column of this type has that raises the doubt, and fills the message's gap."""

    code: str
    type: str
    find: Callable[[ReadColumn], str | None]
    message: str


TIMES_ROUNDED = "Times are kept to the microsecond, and finer digits were cut off: {}. To keep them, send text."
_DOUBTS = (
    _Doubt(
        "numbers_read_as_text",
        "text",
        _numbers_as_text,
        "Some columns look like numbers but are text, so a model would take them for categories: {}. Write plain, "
        "finite numbers with a decimal point. In a CSV file, list stray words under `missing`, pass over titles "
        "with `skip_rows`, or settle the type with `column_types`.",
    ),
    _Doubt(
        "dates_read_as_text",
        "text",
        _dates_as_text,
        "Some columns look like dates but are text, so a model would take them for categories: {}. Write dates "
        "that exist, as 2025-03-31 or 2025-03-31T14:30:00Z; in Parquet, use a date type.",
    ),
    _Doubt(
        "possible_missing_marker",
        "text",
        _markers_kept,
        "Some text cells were kept as values but may mean missing: {}. If they do, list them under `missing` "
        "for a CSV file, or else send null.",
    ),
    _Doubt(
        "similar_labels",
        "text",
        _similar_labels,
        "Some values differ only in case, spacing or spelling, and count as different: {}. If they mean the same, "
        "write them alike.",
    ),
    _Doubt(
        "read_as_missing",
        "number",
        _perhaps_zero,
        "Some cells among numbers were read as missing: {}. If they mean zero, write 0; if they are labels, "
        "make the column text with `column_types`; if they are missing, list them under `missing`.",
    ),
    _Doubt(
        "mixed_time_zones",
        "datetime",
        _mixed_zones,
        "Some times have no zone where others have one, and were taken for UTC: {}. Give each its zone.",
    ),
    _Doubt("times_rounded", "datetime", _finer_than_microseconds, TIMES_ROUNDED),
)


def doubt_columns(columns: Iterable[ReadColumn]) -> list[Notice]:
    """One warning for each kind of doubt. Only what was sent as text can be in doubt."""
    found: dict[_Doubt, list[str]] = {doubt: [] for doubt in _DOUBTS}
    for column in columns:
        for doubt in _DOUBTS if column.source.dtype == pl.String else ():
            if doubt.type == type_of(column.typed) and (finding := doubt.find(column)):
                found[doubt].append(f"{quote(column.name)} has {finding}")
    return [Notice(doubt.code, doubt.message.format(join_some(cases))) for doubt, cases in found.items() if cases]
