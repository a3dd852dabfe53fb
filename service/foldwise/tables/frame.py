"""A typed table in memory."""

import hashlib
import json
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import Column, ColumnType, ReadAs
from foldwise.wording import quote, quote_all, suggest

# Columns by name. The series themselves are nameless, because polars reads a name such as `*` or
# `^a$` as a pattern. Each is Int64, Float64 (finite), String, Boolean, Date or Datetime (UTC, naive,
# in microseconds). No text is empty: that is a missing cell.
Frame = dict[str, pl.Series]

# Says where a row is, in the terms of what the caller sent.
Place = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class ReadTable:
    frame: Frame
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)


def by_row(row: int) -> str:
    return f"row {row} (counting from 0)"


def name_columns(given: Iterable[str | None], location: str, advice: str = "Rename them.") -> list[str]:
    names = [name or f"column_{place}" for place, name in enumerate(given, start=1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        message = f"More than one column is named {quote_all(repeated)}. {advice}"
        raise InvalidInputError("duplicate_column", message, location)
    return names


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


def profile(frame: Frame) -> list[Column]:
    return [
        Column.model_validate(
            {
                "name": name,
                "type": type_of(column),
                "missing": column.null_count(),
                "distinct": column.n_unique() - column.has_nulls(),
                "min": column.min() if column.dtype.is_numeric() else None,
                "max": column.max() if column.dtype.is_numeric() else None,
            }
        )
        for name, column in frame.items()
    ]


def content_hash(frame: Frame) -> str:
    """The same for the same names and cells, whichever way the numbers and times were stored."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        # A column without values has a type only in Parquet.
        type_ = type_of(column) if column.count() else None
        digest.update(json.dumps([name, type_, len(column)]).encode())
        digest.update(np.packbits(column.is_null().to_numpy()).tobytes())
        for part in _canonical_bytes(column.drop_nulls()) if type_ else ():
            digest.update(part)
    return digest.hexdigest()


def _canonical_bytes(cells: pl.Series) -> list[bytes]:
    if cells.dtype == pl.String:
        return [cells.str.len_bytes().to_numpy().astype("<u4").tobytes(), cells.str.join("").item().encode()]
    if cells.dtype.is_temporal():
        cells = cells.cast(pl.Datetime("us"))
    whole = cells.cast(pl.Int64, strict=False)
    if cells.dtype == pl.Float64 and not whole.cast(pl.Float64).eq_missing(cells).all():
        return [b"f", (cells.to_numpy() + 0.0).astype("<f8").tobytes()]
    return [b"i", whole.to_numpy().astype("<i8").tobytes()]
