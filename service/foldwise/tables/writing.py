"""The ways out: JSON cells, CSV and Parquet."""

import io
from dataclasses import dataclass

import polars as pl

from foldwise.schemas.base import Cell
from foldwise.tables.frame import Frame
from foldwise.tables.numbers import NUMBER
from foldwise.tables.parquet_files import to_parquet

MEDIA_TYPES = {"json": "application/json", "csv": "text/csv", "parquet": "application/vnd.apache.parquet"}


@dataclass(frozen=True)
class File:
    name: str
    media_type: str
    content: bytes


def times_as_text(column: pl.Series) -> pl.Series:
    if column.dtype == pl.Date:
        return column.cast(pl.String)
    return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ") if column.dtype.is_temporal() else column


def as_text(column: pl.Series) -> pl.Series:
    """A whole number has no `.0`, as in a label."""
    text = times_as_text(column).cast(pl.String)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def to_cells(column: pl.Series) -> list[Cell]:
    return times_as_text(column).to_list()


def to_rows(frame: Frame) -> list[dict[str, Cell]]:
    return [dict(zip(frame, row, strict=True)) for row in zip(*map(to_cells, frame.values()), strict=True)]


def to_file(frame: Frame, name: str, format_: str) -> File:
    """As JSON, a table is a list like any other, on one page."""
    buffer = io.BytesIO()
    if format_ == "parquet":
        buffer.write(to_parquet(frame))
    elif format_ == "json":
        buffer.write(b'{"items":')
        pl.DataFrame({key: times_as_text(column) for key, column in frame.items()}).write_json(buffer)
        buffer.write(b',"next_cursor":null}')
    else:
        # A lone empty cell is quoted, or its row would be a blank line that readers skip.
        null = '""' if len(frame) == 1 else ""
        header = _defuse(pl.Series(list(frame), dtype=pl.String))
        pl.DataFrame([[name] for name in header]).write_csv(buffer, include_header=False)
        cells = {str(place): _defuse(times_as_text(column)) for place, column in enumerate(frame.values())}
        pl.DataFrame(cells).write_csv(buffer, include_header=False, null_value=null)
    return File(f"{name}.{format_}", MEDIA_TYPES[format_], buffer.getvalue())


def _defuse(column: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running text as a formula. A plain number needs none."""
    if column.dtype != pl.String:
        return column
    risky = column.str.contains(r"^([\t\r]|\s*[=+@\-\uff1d\uff0b\uff20\uff0d])") & ~column.str.contains(NUMBER)
    return ("'" + column).zip_with(risky.fill_null(False), column)
