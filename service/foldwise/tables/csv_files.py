"""A CSV file as a typed table."""

from pathlib import Path
from typing import get_args

import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ColumnType, ReadAs, ReadOptions
from foldwise.tables import csv_doubts
from foldwise.tables.column_doubts import ReadColumn, doubt_columns
from foldwise.tables.column_types import blank_out, cast_text, infer_type
from foldwise.tables.csv_cells import choose_encoding, detect_delimiter, read_lines, split_cells
from foldwise.tables.frame import Frame, ReadTable, name_columns, require_column
from foldwise.wording import quote, quote_all


def read_csv(path: Path, head: bytes, options: ReadOptions) -> ReadTable:
    encoding = choose_encoding(head, options.encoding)
    delimiter = options.delimiter or detect_delimiter(read_lines(path, encoding, options.skip_rows))
    grid = split_cells(read_lines(path, encoding, options.skip_rows), delimiter, options.skip_rows)
    has_header = options.header is not False
    _require_rows(len(grid.lines), has_header, options.skip_rows)
    header = [column[0] if has_header else None for column in grid.columns]
    names = name_columns(header, "file", "Rename them or, if the first row is data, set `header` to false.")
    markers = pl.Series(options.missing, dtype=pl.String).str.strip_chars()
    cells = {
        name: _without(column.slice(int(has_header)), markers) for name, column in zip(names, grid.columns, strict=True)
    }

    def place(row: int) -> str:
        return f"line {grid.lines[row + has_header]}"

    declared = _declared_types(options.column_types, cells)
    inferred = {name: infer_type(column) for name, column in cells.items() if name not in declared}
    typed = inferred | {name: cast_text(cells[name], to, name, "column_types", place) for name, to in declared.items()}
    frame = {name: _without_numbers(typed[name], markers) for name in cells}
    notices = [
        *grid.notices,
        *(csv_doubts.doubt_header(header, frame) if options.header is None else ()),
        *(csv_doubts.doubt_delimiter(cells) if options.delimiter is None else ()),
        *(csv_doubts.doubt_decimal_points(cells, inferred) if delimiter == ";" else ()),
        *csv_doubts.doubt_quotes(cells, delimiter, place),
        *csv_doubts.doubt_last_row(frame, place),
        *doubt_columns(ReadColumn(name, cells[name], column, place) for name, column in inferred.items()),
    ]
    read_as = ReadAs(
        format="csv",
        encoding=encoding,
        delimiter=delimiter,
        header=has_header,
        skip_rows=options.skip_rows,
        missing=options.missing,
        column_types=options.column_types,
    )
    return ReadTable(frame, read_as, notices)


def _require_rows(found: int, has_header: bool, skipped: int) -> None:
    if found > has_header:
        return
    if found:
        message = (
            "The file has one row, which was taken for names. Add rows below it, or set `header` to false. "
            "With curl, send a file by `--data-binary`, since `-d` strips its line ends."
        )
    else:
        message = "The file has no rows" + (" after `skip_rows`. Lower it." if skipped else ". Send at least one.")
    raise InvalidInputError("empty_table", message, "file")


def _without(cells: pl.Series, markers: pl.Series) -> pl.Series:
    return blank_out(cells, cells.is_in(markers.to_list())) if len(markers) else cells


def _without_numbers(column: pl.Series, markers: pl.Series) -> pl.Series:
    """`missing=-999` also means the cell `-999.0`."""
    if not (len(markers) and column.dtype.is_numeric()):
        return column
    numbers = markers.str.replace(r"^([+-]?[0-9]+)\.0*$", "${1}").cast(column.dtype, strict=False)
    return _without(column, numbers.drop_nulls())


def _declared_types(entries: list[str], cells: Frame) -> dict[str, ColumnType]:
    types: dict[str, ColumnType] = {type_: type_ for type_ in get_args(ColumnType)}
    declared: dict[str, ColumnType] = {}
    for entry in entries:
        name, colon, wanted = entry.rpartition(":")
        if not colon or wanted not in types:
            message = f"Write {quote(entry)} as `name:type`, where the type is one of {quote_all(types)}."
            raise InvalidInputError("invalid_option", message, "column_types")
        require_column(name, cells, "column_types")
        if declared.setdefault(name, types[wanted]) != wanted:
            message = f"Column {quote(name)} is given two types, {declared[name]} and {wanted}. Keep one."
            raise InvalidInputError("invalid_option", message, "column_types")
    return declared
