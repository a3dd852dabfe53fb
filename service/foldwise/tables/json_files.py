"""A JSON or JSON Lines file as a raw table."""

from collections.abc import Callable, Iterable
from itertools import chain, islice
from typing import Any

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs, ReadOptions
from foldwise.tables.decoding import Text
from foldwise.tables.flattening import Choice
from foldwise.tables.frame import by_row
from foldwise.tables.json_cells import refuse_ragged
from foldwise.tables.json_columns import Gatherer
from foldwise.tables.json_values import JsonValues, check_depth
from foldwise.tables.limits import MB, Limits
from foldwise.tables.raw_table import RawTable
from foldwise.wording import quote, quote_all

BATCH_CELLS = 200_000
# A few cells may hold long lists.
_BATCH_CHARACTERS = 4 * MB

Columns = dict[str, list[Any]]


def read_json(text: Text, is_lines: bool, options: ReadOptions, limits: Limits) -> RawTable:
    values = JsonValues(text.path.read_text("utf-8-sig"), limits)
    items = iter(values)
    first = list(islice(items, 1))
    notices: list[Notice] = []
    table: Columns | Iterable[Any]
    if values.is_array or is_lines or not (first and values.is_done):
        format_, table = "json" if values.is_array else "jsonl", chain(first, items)
    else:
        check_depth(first[0], 0, limits)
        format_, table = "json", _find_table(first[0], limits, notices)
    gatherer = Gatherer(Choice(options), options.column_names, 1 + values.is_array, limits)
    try:
        if isinstance(table, dict):
            refuse_ragged(table, "file")
            gatherer.add_columns(table)
        else:
            for batch in _batches(table, lambda: values.position, limits):
                gatherer.add_records(batch)
    except UnicodeEncodeError:
        message = "A string in the JSON has half of a surrogate pair, such as \\ud800, which is no text. Remove it."
        raise InvalidInputError("unreadable_file", message, "file") from None
    read_as = ReadAs(format=format_, encoding=text.encoding)
    return RawTable(gatherer.finish(), gatherer.n_rows, by_row, read_as, text.notices + notices)


def _batches(records: Iterable[Any], position: Callable[[], int], limits: Limits) -> Iterable[list[dict[str, Any]]]:
    names: dict[str, Any] = {}
    batch: list[dict[str, Any]] = []
    start = position()
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            check_depth(record, 1, limits)
            raise _no_table(f"The JSON's {by_row(row)} is {quote(record)}, not an object")
        names |= record
        batch.append(record)
        if len(batch) * len(names) >= BATCH_CELLS or position() - start > _BATCH_CHARACTERS:
            yield batch
            names, batch, start = {}, [], position()
    yield batch


def _find_table(document: Any, limits: Limits, notices: list[Notice]) -> Columns | list[Any]:
    """In one object: columns, one of pandas' layouts, a wrapper around records or columns, or a single record."""
    if not isinstance(document, dict):
        raise _no_table(f"The JSON is {quote(document)}")
    parts = {key: part for key, part in document.items() if isinstance(part, dict | list)}
    if not parts:
        return [document]
    if isinstance(document.get("columns"), list) and _is_all(document.get("data"), list):
        return _split_layout(document["columns"], document["data"])
    if _is_all(document, dict, dict) and len(document) > 1 and (indexed := _indexed_layout(document, limits)):
        return indexed
    tables = [key for key, part in parts.items() if _is_all(part, dict, list) or _is_all(part, list, dict)]
    if len(tables) == 1 and not _has_column_beside(document, tables[0]):
        if others := [key for key, part in document.items() if key not in tables and part is not None]:
            message = f"The table was taken from the key {quote(tables[0])}, and {quote_all(others)} left out."
            notices.append(Notice("keys_ignored", message))
        return parts[tables[0]]
    if _is_all(document, list, dict) and len(tables) < len(document):
        return document
    if _is_all(document, dict, dict):
        if indexed := _indexed_layout(document, limits):
            return indexed
        raise _no_table("The JSON is an object of objects, and either could be the rows", may_be_a_record=True)
    # Equally long lists beside a plain value are as likely columns under a title.
    lengths = [len(part) for part in parts.values() if isinstance(part, list)]
    if tables or len(parts) == len(document) or len(set(lengths)) < len(lengths):
        raise _no_table(f"The JSON is an object with the keys {quote_all(document)}", may_be_a_record=True)
    return [document]


def _has_column_beside(document: dict[str, Any], key: str) -> bool:
    """Then the records under `key` are a column of objects. A list of their own names is no column."""
    if not _is_all(document, list, dict) or len(set(map(len, document.values()))) > 1:
        return False
    return any(cells != list(document[key][0]) for other, cells in document.items() if other != key)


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


def _indexed_layout(document: dict[str, dict[str, Any]], limits: Limits) -> Columns | list[Any] | None:
    """pandas keys a column's cells by row number, or a row's cells by name."""
    inner = dict.fromkeys(key for part in document.values() for key in part)
    if all(key.isdigit() for key in inner):
        limits.check_shape(len(inner), len(document))
        return {name: [part.get(key) for key in inner] for name, part in document.items()}
    return list(document.values()) if all(key.isdigit() for key in document) else None


def _no_table(what: str, may_be_a_record: bool = False) -> InvalidInputError:
    message = f'{what}. Send records, as [{{"x": 1}}, {{"x": 2}}] or one a line, or columns, as {{"x": [1, 2]}}.'
    advice = " If it is one record, set `format` to `jsonl`." if may_be_a_record else ""
    return InvalidInputError("unsupported_format", message + advice, "file")
