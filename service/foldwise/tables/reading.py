"""The ways in: a file, or the `columns` or `rows` of a request."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.schemas.base import Cell
from foldwise.schemas.datasets import Data, ReadAs, ReadOptions
from foldwise.tables import formats
from foldwise.tables.arrow_files import read_arrow
from foldwise.tables.assembly import assemble
from foldwise.tables.column_doubts import ReadColumn, find_doubts, word_doubts
from foldwise.tables.column_options import name_columns
from foldwise.tables.column_types import ISO_DATE, infer_type
from foldwise.tables.csv_files import read_csv
from foldwise.tables.decoding import decode
from foldwise.tables.frame import ReadTable, height
from foldwise.tables.json_cells import JsonColumn, refuse_ragged
from foldwise.tables.json_files import read_json
from foldwise.tables.limits import Limits
from foldwise.tables.raw_table import RawTable
from foldwise.tables.row_doubts import doubt_delimiter, doubt_rows
from foldwise.tables.xlsx_files import read_xlsx

MAX_INLINE_CELLS = 100_000_000
# The other options are for every format.
_FORMATS_OF_OPTION = {
    "encoding": ("csv", "tsv", "json", "jsonl"),
    "delimiter": ("csv", "tsv"),
    "header": ("csv", "tsv", "xlsx"),
    "skip_rows": ("csv", "tsv", "xlsx"),
    "sheet": ("xlsx",),
}


def read_file(path: Path, options: ReadOptions, limits: Limits, folder: Path) -> ReadTable:
    """`folder` is for working files. A damaged file can abort the process, so a caller's goes through `readers`."""
    if is_gzipped := formats.is_gzipped(path):
        path = formats.unpack(path, folder / "unpacked", limits)
    raw = _read_raw(path, options, limits, folder)
    table = assemble(raw, options, limits)
    read_as = table.read_as.model_copy(update={"compression": "gzip" if is_gzipped else None})
    notices = table.notices
    if read_as.header is not None:
        notices = notices + doubt_rows(table.frame, read_as.delimiter, len(raw.columns), raw.place)
        notices += (
            [] if options.delimiter or len(raw.columns) > 1 else doubt_delimiter(table.frame, read_as.format == "xlsx")
        )
    return replace(table, read_as=read_as, notices=notices)


def _read_raw(path: Path, options: ReadOptions, limits: Limits, folder: Path) -> RawTable:
    format_ = options.format or formats.binary_format(path)
    if format_ in ("parquet", "arrow", "xlsx"):
        _refuse_idle_options(format_, options)
        return read_xlsx(path, options, limits) if format_ == "xlsx" else read_arrow(path, format_, options, limits)
    text = decode(path, options.encoding, folder / "decoded", limits)
    format_ = format_ or formats.text_format(text.path)
    _refuse_idle_options(format_, options)
    if format_ in ("json", "jsonl"):
        return read_json(text, format_ == "jsonl", options, limits)
    return read_csv(text, options, limits, folder / "requoted")


def _refuse_idle_options(format_: str, options: ReadOptions) -> None:
    for option, fitting in _FORMATS_OF_OPTION.items():
        if format_ not in fitting and getattr(options, option) not in (None, 0 if option == "skip_rows" else None):
            message = f"`{option}` is for {', '.join(fitting)} files, and this one is {format_}. Leave it out."
            raise InvalidInputError("invalid_option", message, option)


def read_inline(data: Data) -> ReadTable:
    """JSON's own types stand: strings are text, unless all are ISO dates, for which JSON has no type."""
    columns = (data.columns or {}) if data.rows is None else _as_columns(data.rows)
    refuse_ragged(columns, "data.columns.{}")
    read = list(map(_inline_column, name_columns(list(columns))[0], columns.values()))
    frame = {column.name: column.typed for column in read}
    if not height(frame):
        raise InvalidInputError("empty_table", "The table has no rows. Send at least one.", "data")
    notices = word_doubts(finding for column in read for finding in find_doubts(column))
    read_as = ReadAs(format="columns" if data.rows is None else "rows")
    return ReadTable(frame, read_as, notices, {column.name: column.source for column in read})


def _as_columns(rows: list[dict[str, Cell]]) -> dict[str, list[Cell]]:
    names = list(dict.fromkeys(name for row in rows for name in row))
    if len(names) * len(rows) > MAX_INLINE_CELLS:
        message = (
            f"The rows have {len(names):,} different names among them, which makes over "
            f"{MAX_INLINE_CELLS:,} cells. Give each row the same names, or upload a file."
        )
        raise InvalidInputError("too_many_cells", message, "data.rows")
    return {name: [row.get(name) for row in rows] for name in names}


def _inline_column(name: str, cells: list[Cell]) -> ReadColumn:
    column = JsonColumn(cells)
    sent = column.finish()
    if sent.dtype != pl.String:
        return ReadColumn(name, sent, sent)
    found = infer_type(sent.str.strip_chars(), [ISO_DATE]) if column.is_strings else infer_type(sent.str.strip_chars())
    # Among strings, `NA` is a value.
    if not found or (column.is_strings and found.first.null_count() > sent.null_count()):
        return ReadColumn(name, sent, sent)
    return ReadColumn(name, sent, found.first)
