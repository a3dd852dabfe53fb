"""A typed table in memory."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ColumnType, ReadAs
from foldwise.wording import quote, suggest

# Columns by name. The series themselves are nameless, because polars reads a name such as `*` or
# `^a$` as a pattern. Each is Int64, Float64 (finite), String, Boolean, Date or Datetime (UTC, naive,
# in microseconds). No text is empty: that is a missing cell.
Frame = dict[str, pl.Series]

# Says where a row is, in the terms of what the caller sent.
Place = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class ReadTable:
    """`as_sent` has inline data's columns before they were typed, for giving them back unchanged."""

    frame: Frame
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)
    as_sent: Frame = field(default_factory=dict)


def by_row(row: int) -> str:
    return f"row {row} (counting from 0)"


def height(frame: Frame) -> int:
    return len(next(iter(frame.values()), ()))


def type_of(column: pl.Series) -> ColumnType:
    if column.dtype.is_numeric():
        return "number"
    if column.dtype.is_temporal():
        return "datetime"
    return "boolean" if column.dtype == pl.Boolean else "text"


def require_column(name: str, known: Iterable[str], location: str) -> None:
    if name not in known:
        raise InvalidInputError(
            "unknown_column", f"The data has no column {quote(name)}. {suggest(name, known)}", location
        )


def refuse_rows(name: str, faulty: pl.Series, code: str, fault: str, place: Place = by_row) -> None:
    if len(rows := faulty.arg_true()):
        message = (
            f"Column {quote(name)} {fault} in {place(rows[0])}. Correct such cells, make them missing, or leave the "
            "column out with `exclude_columns`."
        )
        raise InvalidInputError(code, message, "file")


def blank_out(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.set(where.fill_null(False), None) if where.any() else cells
