"""A typed table in memory."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import Column, ColumnType, ReadAs
from foldwise.wording import quote, suggest

# Columns by name. The series themselves are nameless, because polars reads a name such as `*` or
# `^a$` as a pattern. Each is Int64, Float64 (finite), String, Boolean, Date or Datetime (UTC, naive).
Frame = dict[str, pl.Series]


@dataclass(frozen=True, eq=False)
class ReadTable:
    frame: Frame
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)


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
        digest.update(json.dumps([name, type_of(column), len(column)]).encode())
        digest.update(np.packbits(column.is_null().to_numpy()).tobytes())
        for part in _canonical_bytes(column.drop_nulls()):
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
