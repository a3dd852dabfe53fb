"""The ways in: a file, or the `columns` or `rows` of a request."""

import re
from pathlib import Path

import polars as pl

from foldwise.core.labels import spell
from foldwise.errors import InvalidInputError
from foldwise.schemas.base import Cell
from foldwise.schemas.datasets import Data, ReadAs, ReadOptions
from foldwise.tables.column_doubts import ReadColumn, doubt_columns
from foldwise.tables.column_types import infer_type
from foldwise.tables.csv_files import read_csv
from foldwise.tables.frame import ReadTable, height, name_columns
from foldwise.tables.parquet_uploads import read_parquet
from foldwise.wording import count, quote

MAX_INLINE_CELLS = 100_000_000
# Parquet's magic is followed by binary, where a CSV header such as PAR1,PAR2 goes on as text.
_PARQUET = rb"PAR1.*[\x00-\x08\x0e-\x1f]"
_OTHER_FORMATS = {
    rb"PK\x03\x04": "a zip archive or a workbook",
    rb"\xd0\xcf\x11\xe0": "a workbook",
    rb"\x1f\x8b": "compressed with gzip",
    rb"ARROW1\x00": "Arrow IPC",
    rb'\s*(\{\s*"|\[\s*[\[{"]|\[\s*\n)': "JSON",
    rb"(?i)\s*<(!doctype|html|\?xml)": "HTML or XML",
}


def read_file(path: Path, options: ReadOptions) -> ReadTable:
    with path.open("rb") as file:
        head = file.read(256)
    format_ = options.format or _recognise(head)
    table = read_parquet(path, options) if format_ == "parquet" else read_csv(path, head, options)
    return _refuse_empty(table, "file")


def _recognise(head: bytes) -> str:
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, head.removeprefix(b"\xef\xbb\xbf")):
            message = f"The file is {what}. Upload the table as plain CSV or as Parquet; if it is CSV, set `format`."
            raise InvalidInputError("unsupported_format", message, "file")
    return "parquet" if re.match(_PARQUET, head, re.DOTALL) else "csv"


def read_inline(data: Data) -> ReadTable:
    """JSON's own types stand: strings are text, unless all are ISO dates, for which JSON has no type."""
    columns = (data.columns or {}) if data.rows is None else _as_columns(data.rows)
    _refuse_ragged(columns)
    read = list(map(_inline_column, name_columns(columns, "data"), columns.values()))
    read_as = ReadAs(format="columns" if data.rows is None else "rows")
    return _refuse_empty(ReadTable({c.name: c.typed for c in read}, read_as, doubt_columns(read)), "data")


def _as_columns(rows: list[dict[str, Cell]]) -> dict[str, list[Cell]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    if len(names) * len(rows) > MAX_INLINE_CELLS:
        message = (
            f"The rows have {len(names):,} different names among them, which makes over "
            f"{MAX_INLINE_CELLS:,} cells. Give each row the same names, or upload a file."
        )
        raise InvalidInputError("too_many_cells", message, "data.rows")
    return {name: [row.get(name) for row in rows] for name in names}


def _refuse_ragged(columns: dict[str, list[Cell]]) -> None:
    first = next(iter(columns), "")
    for name, cells in columns.items():
        if len(cells) != len(columns[first]):
            raise InvalidInputError(
                "length_mismatch",
                f"Column {quote(name)} has {count(len(cells), 'cell')} where {quote(first)} has "
                f"{len(columns[first]):,}. Give each one a cell a row, with null for a missing one.",
                f"data.columns.{name}",
            )


def _inline_column(name: str, cells: list[Cell]) -> ReadColumn:
    cells = [None if cell == "" else cell for cell in cells]
    types = set(map(type, cells)) - {type(None)}
    if (plain := _plain_column(cells, types)) is not None:
        return ReadColumn(name, plain, plain)
    text = pl.Series(cells if types <= {str} else list(map(_spell_cell, cells)), dtype=pl.String)
    typed = infer_type(text)
    all_dates = typed.dtype.is_temporal() and typed.null_count() == text.null_count()
    return ReadColumn(name, text, text if types <= {str} and not all_dates else typed)


def _plain_column(cells: list[Cell], types: set[type]) -> pl.Series | None:
    """Booleans or numbers that a column holds exactly as they are."""
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if bool in types and {*cells} <= {0, 1, "0", "1", None}:
        return pl.Series([None if cell is None else int(cell) for cell in cells], dtype=pl.Int64)
    if not types or not types <= {int, float}:
        return None
    largest = max((abs(cell) for cell in cells if isinstance(cell, int)), default=0)
    if types == {int}:
        return pl.Series(cells, dtype=pl.Int64) if largest < 2**63 else None
    return pl.Series(cells, dtype=pl.Float64, strict=False) if largest <= 2**53 else None


def _spell_cell(cell: Cell) -> str | None:
    # Written out in digits, 1e30 would pass for an identifier.
    if isinstance(cell, float) and abs(cell) > 2**53:
        return repr(cell)
    return None if cell is None else spell(cell)


def _refuse_empty(table: ReadTable, location: str) -> ReadTable:
    if not height(table.frame):
        raise InvalidInputError("empty_table", "The table has no rows. Send at least one.", location)
    return table
