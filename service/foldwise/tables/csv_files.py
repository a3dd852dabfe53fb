"""A CSV file as a typed table."""

from collections import Counter
from functools import reduce
from operator import and_
from pathlib import Path
from typing import get_args

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ColumnType, ReadAs, ReadOptions
from foldwise.tables.column_types import cast_text, infer_type, warn_of_text
from foldwise.tables.csv_cells import detect_delimiter, detect_encoding, read_lines, split_cells
from foldwise.tables.frame import Frame, ReadTable, require_column
from foldwise.wording import count, quote, quote_all


def read_csv(path: Path, head: bytes, options: ReadOptions) -> ReadTable:
    encoding = options.encoding or detect_encoding(head)
    delimiter = options.delimiter or detect_delimiter(read_lines(path, encoding, options.skip_rows))
    columns = split_cells(read_lines(path, encoding, options.skip_rows), delimiter, options.skip_rows)
    columns, notices = _drop_empty_rows(columns)
    has_header = options.header is not False
    names = _name_columns([column[0] if has_header and len(column) else None for column in columns])
    cells = {name: column.slice(int(has_header)) for name, column in zip(names, columns, strict=True)}
    frame = _type_columns(cells, options)
    if options.header is None:
        notices += _doubt_header(frame)
    read_as = ReadAs(
        format="csv",
        encoding=encoding,
        delimiter=delimiter,
        header=has_header,
        skip_rows=options.skip_rows,
        missing=options.missing,
        column_types=options.column_types,
    )
    return ReadTable(frame, read_as, [*notices, *warn_of_text(frame)])


def _drop_empty_rows(columns: list[pl.Series]) -> tuple[list[pl.Series], list[Notice]]:
    empty = reduce(and_, (column.is_null() for column in columns)) if len(columns) > 1 else pl.Series([False])
    if not empty.any():
        return columns, []
    message = f"Left out {count(int(empty.sum()), 'row')} in which every cell is empty. Nothing need be done."
    return [column.filter(~empty) for column in columns], [Notice("rows_dropped", message)]


def _name_columns(header: list[str | None]) -> list[str]:
    names = [name or f"column_{place}" for place, name in enumerate(header, start=1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InvalidInputError(
            "duplicate_column",
            f"The first row names more than one column {quote_all(repeated)}. Rename them or, if that row "
            "is data, set `header` to false.",
            "file",
        )
    return names


def _type_columns(cells: Frame, options: ReadOptions) -> Frame:
    types = dict(_parse_column_type(entry, cells) for entry in options.column_types)
    markers = [marker.strip() for marker in options.missing]
    frame = {}
    for name, column in cells.items():
        present = column.set(column.is_in(markers).fill_null(False), None) if markers else column
        frame[name] = cast_text(present, types[name], name, "column_types") if name in types else infer_type(present)
    return frame


def _parse_column_type(entry: str, cells: Frame) -> tuple[str, ColumnType]:
    name, _, wanted = entry.rpartition(":")
    types: tuple[ColumnType, ...] = get_args(ColumnType)
    for type_ in types:
        if type_ == wanted:
            require_column(name, cells, "column_types")
            return name, type_
    message = f"Write {quote(entry)} as `name:type`, where the type is one of {quote_all(types)}."
    raise InvalidInputError("invalid_option", message, "column_types")


def _doubt_header(frame: Frame) -> list[Notice]:
    """A first row of data taken for names would be a row lost in silence."""
    text = {name: column for name, column in frame.items() if column.dtype == pl.String}
    typed = [name for name in frame if name not in text]
    names_are_values = [infer_type(pl.Series([name])).dtype != pl.String for name in typed]
    names_recur = [(column == name).any() for name, column in text.items()]
    advice = "Set `header` to true if it names the columns, or to false if it is data."
    if frame and all(names_are_values) and all(names_recur):
        message = f"The first row ({quote_all(frame, 4)}) looks like the rows below it. {advice}"
        raise InvalidInputError("ambiguous_header", message, "header")
    if 2 * sum(names_are_values) > len(typed) or any(names_recur):
        return [Notice("doubtful_header", f"The first row ({quote_all(frame, 4)}) was taken for names. {advice}")]
    return []
