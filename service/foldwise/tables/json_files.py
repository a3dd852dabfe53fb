"""A JSON or JSON Lines file as a raw table."""

import math
from collections.abc import Iterable
from itertools import chain, islice
from typing import Any

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs
from foldwise.tables.decoding import Text
from foldwise.tables.frame import by_row
from foldwise.tables.json_cells import JsonColumn, refuse_ragged
from foldwise.tables.json_values import JsonValues, check_depth
from foldwise.tables.limits import Limits
from foldwise.tables.raw_table import RawTable, held
from foldwise.wording import quote, quote_all

BATCH_CELLS = 200_000

Columns = dict[str, list[Any]]


def read_json(text: Text, is_lines: bool, limits: Limits) -> RawTable:
    values = JsonValues(text.path.read_text("utf-8-sig"), limits)
    items = iter(values)
    first = list(islice(items, 1))
    notices: list[Notice] = []
    if values.is_array or is_lines or not (first and values.is_done):
        format_, batches = "json" if values.is_array else "jsonl", _batches(chain(first, items), limits)
    else:
        check_depth(first[0], 0, limits)
        format_, batches = "json", _document(first[0], limits, notices)
    try:
        columns, n_rows = _gather(batches, 1 + values.is_array, limits)
    except UnicodeEncodeError:
        message = "A string in the JSON has half of a surrogate pair, such as \\ud800, which is no text. Remove it."
        raise InvalidInputError("unreadable_file", message, "file") from None
    # A file with nothing but strings came from CSV, and has no types of its own.
    is_untyped = all(column.is_strings for column in columns.values())
    raw = [
        held(name, column.finish().str.strip_chars().replace("", None), "written")
        if is_untyped
        else held(name, column.finish(), column.holds)
        for name, column in columns.items()
    ]
    return RawTable(raw, n_rows, by_row, ReadAs(format=format_, encoding=text.encoding), text.notices + notices)


def _batches(records: Iterable[Any], limits: Limits) -> Iterable[Columns]:
    """Each has every column seen so far."""
    names: dict[str, Any] = {}
    batch: list[dict[str, Any]] = []
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            check_depth(record, 1, limits)
            raise _no_table(f"The JSON's {by_row(row)} is {quote(record)}, not an object")
        names |= record
        batch.append(record)
        if len(batch) * len(names) >= BATCH_CELLS or len(names) > limits.columns:
            limits.check_shape(row + 1, len(names))
            yield {name: [each.get(name) for each in batch] for name in names}
            batch = []
    yield {name: [each.get(name) for each in batch] for name in names}


def _document(document: Any, limits: Limits, notices: list[Notice]) -> Iterable[Columns]:
    """One object: columns, one of pandas' layouts, a wrapper around records or columns, or a single record."""
    if not isinstance(document, dict):
        raise _no_table(f"The JSON is {quote(document)}")
    parts = {key: part for key, part in document.items() if isinstance(part, dict | list)}
    if not parts:
        return _batches([document], limits)
    if isinstance(document.get("columns"), list) and _is_all(document.get("data"), list):
        return [_split_layout(document["columns"], document["data"])]
    tables = [key for key, part in parts.items() if _is_all(part, dict, list) or _is_all(part, list, dict)]
    if len(tables) == 1:
        if others := [key for key, part in document.items() if key not in tables and part is not None]:
            message = f"The table was taken from the key {quote(tables[0])}, and {quote_all(others)} left out."
            notices.append(Notice("keys_ignored", message))
        table = parts[tables[0]]
        return _batches(table, limits) if isinstance(table, list) else [table]
    if _is_all(document, list, dict):
        return [document]
    if not _is_all(document, dict, dict):
        raise _no_table(f"The JSON is an object with the keys {quote_all(document)}")
    return _indexed_layout(document, limits)


def _is_all(holder: Any, item_type: type, holder_type: type = list) -> bool:
    if not (holder and isinstance(holder, holder_type)):
        return False
    return all(isinstance(item, item_type) for item in (holder.values() if isinstance(holder, dict) else holder))  # type: ignore[attr-defined]


def _split_layout(names: list[Any], rows: list[list[Any]]) -> Columns:
    if len(set(map(str, names))) < len(names):
        raise InvalidInputError("duplicate_column", "The JSON's `columns` has a name twice. Rename one.", "file")
    for row, cells in enumerate(rows):
        if len(cells) != len(names):
            message = f"The JSON's {by_row(row)} has {len(cells)} cells for {len(names)} columns. Give it one for each."
            raise InvalidInputError("ragged_row", message, "file")
    return {str(name): [cells[place] for cells in rows] for place, name in enumerate(names)}


def _indexed_layout(document: dict[str, dict[str, Any]], limits: Limits) -> Iterable[Columns]:
    """pandas keys a column's cells by row number, or a row's cells by name."""
    inner = dict.fromkeys(key for part in document.values() for key in part)
    if all(key.isdigit() for key in inner):
        limits.check_shape(len(inner), len(document))
        return [{name: [part.get(key) for key in inner] for name, part in document.items()}]
    if all(key.isdigit() for key in document):
        return _batches(document.values(), limits)
    raise _no_table("The JSON is an object of objects, and either could be the rows")


def _gather(batches: Iterable[Columns], depth: int, limits: Limits) -> tuple[dict[str, JsonColumn], int]:
    columns: dict[str, JsonColumn] = {}
    n_rows = 0
    for batch in batches:
        refuse_ragged(batch, "file")
        size = len(next(iter(batch.values()), ()))
        limits.check_shape(n_rows + size, len(batch))
        for name, cells in batch.items():
            _check_cells(name, cells, n_rows, depth, limits)
            if name not in columns:
                columns[name.encode().decode()] = JsonColumn([None] * n_rows)
            columns[name].extend(cells)
        n_rows += size
    return columns, n_rows


def _check_cells(name: str, cells: list[Any], first_row: int, depth: int, limits: Limits) -> None:
    if not {dict, list} & set(map(type, cells)) and math.inf not in cells and -math.inf not in cells:
        return
    for row, cell in enumerate(cells, start=first_row):
        if isinstance(cell, dict | list):
            check_depth(cell, depth, limits)
            message = f"Column {quote(name)} holds a list or an object in {by_row(row)}. Flatten it, or drop it."
            raise InvalidInputError("unsupported_column", message, "file")
        if cell in (math.inf, -math.inf):
            message = f"Column {quote(name)} is infinite in {by_row(row)}. Correct such cells, or make them null."
            raise InvalidInputError("infinite_value", message, "file")


def _no_table(what: str) -> InvalidInputError:
    message = f'{what}. Send records, as [{{"x": 1}}, {{"x": 2}}] or one a line, or columns, as {{"x": [1, 2]}}.'
    return InvalidInputError("unsupported_format", message, "file")
