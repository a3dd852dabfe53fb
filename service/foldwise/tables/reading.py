"""The ways in: a file, or the `columns` or `rows` of a request."""

from pathlib import Path

import polars as pl

from foldwise.core.labels import spell
from foldwise.errors import InvalidInputError
from foldwise.schemas.base import Cell
from foldwise.schemas.datasets import Data, ReadAs, ReadOptions
from foldwise.tables import parquet_files
from foldwise.tables.column_types import infer_type, warn_of_text
from foldwise.tables.csv_files import read_csv
from foldwise.tables.frame import ReadTable, height
from foldwise.wording import count, quote

MAX_INLINE_CELLS = 100_000_000
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"ARROW1": "Arrow IPC",
    b'{"': "JSON",
    b"[{": "JSON",
    b"[[": "JSON",
}


def read_file(path: Path, options: ReadOptions) -> ReadTable:
    with path.open("rb") as file:
        head = file.read(256)
    format_ = options.format or _recognise(head)
    table = parquet_files.read_parquet(path, options) if format_ == "parquet" else read_csv(path, head, options)
    return _refuse_empty(table, "file")


def _recognise(head: bytes) -> str:
    start = b"".join(head.removeprefix(b"\xef\xbb\xbf").split())
    for magic, what in _OTHER_FORMATS.items():
        if start.startswith(magic):
            message = f"The file is {what}. Upload the table as plain CSV or as Parquet."
            raise InvalidInputError("unsupported_format", message, "file")
    # Parquet's magic is followed by binary, where a CSV header such as PAR1,PAR2 goes on as text.
    return "parquet" if head.startswith(parquet_files.MAGIC) and b"\0" in head else "csv"


def read_inline(data: Data) -> ReadTable:
    """JSON's own types stand: a column of strings is text, whatever they spell. An empty one is missing."""
    if data.rows is not None:
        names = list(dict.fromkeys(name for row in data.rows for name in row))
        if len(names) * len(data.rows) > MAX_INLINE_CELLS:
            message = (
                f"The rows have {len(names):,} different names among them, which makes over "
                f"{MAX_INLINE_CELLS:,} cells. Give each row the same names, or upload a file."
            )
            raise InvalidInputError("too_many_cells", message, "data.rows")
        columns = {name: [row.get(name) for row in data.rows] for name in names}
    else:
        columns = data.columns or {}
        _refuse_ragged(columns)
    frame = {name: _inline_column(cells) for name, cells in columns.items()}
    read_as = ReadAs(format="columns" if data.rows is None else "rows")
    return _refuse_empty(ReadTable(frame, read_as, warn_of_text(frame)), "data")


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


def _inline_column(cells: list[Cell]) -> pl.Series:
    types = set(map(type, cells)) - {type(None)}
    if types == {bool}:
        return pl.Series(cells, dtype=pl.Boolean)
    if types == {int} and all(cell is None or abs(int(cell)) < 2**63 for cell in cells):
        return pl.Series(cells, dtype=pl.Int64)
    if types == {float}:
        return pl.Series(cells, dtype=pl.Float64)
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String).replace("", None)
    if bool in types and {*cells} <= {0, 1, "0", "1", None}:
        return pl.Series([None if cell is None else int(cell) for cell in cells], dtype=pl.Int64)
    if types == {int, float} and all(abs(cell) < 2**63 for cell in cells if isinstance(cell, int)):
        return pl.Series(cells, dtype=pl.Float64, strict=False)
    return infer_type(pl.Series([None if cell is None else spell(cell) or None for cell in cells], dtype=pl.String))


def _refuse_empty(table: ReadTable, location: str) -> ReadTable:
    if not height(table.frame):
        raise InvalidInputError("empty_table", "The table has no rows. Send at least one.", location)
    return table
