"""The columns' names, and the read options that refer to them."""

from collections.abc import Collection, Sequence
from typing import get_args

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ColumnType
from foldwise.tables.frame import blank_out, require_column
from foldwise.wording import count, join_some, quote, quote_all


def name_columns(found: Sequence[str], asked: Sequence[str] = ()) -> tuple[list[str], list[Notice]]:
    """A nameless column is `column_<place>`, and a second `x` is `x_2`. A name that was given never moves."""
    if asked:
        _check_names(asked, len(found))
        return list(asked), []
    names: dict[str, None] = {}
    taken, renamed = set(found), []
    last_number: dict[str, int] = {}
    for place, given in enumerate(found, start=1):
        name = stem = given or f"column_{place}"
        while name in names or (name != given and name in taken):
            last_number[stem] = last_number.get(stem, 1) + 1
            name = f"{stem}_{last_number[stem]}"
        names[name] = None
        if given and name != given:
            renamed.append(f"{quote(given)} in place {place} is now {quote(name)}")
    message = f"Some columns share a name: {join_some(renamed)}. To choose the names, set `column_names`."
    return list(names), [Notice("columns_renamed", message)] if renamed else []


def _check_names(asked: Sequence[str], width: int) -> None:
    if len(asked) != width:
        message = (
            f"`column_names` has {count(len(asked), 'name')}, and the file {count(width, 'column')}. "
            "Repeat the option once for each column."
        )
        raise InvalidInputError("invalid_option", message, "column_names")
    if len(set(asked)) < width:
        repeated = next(name for place, name in enumerate(asked) if name in asked[:place])
        message = f"`column_names` has {quote(repeated)} more than once. Give each column its own name."
        raise InvalidInputError("duplicate_column", message, "column_names")


def declared_vectors(entries: list[str]) -> set[str]:
    return {entry.removesuffix(":vector") for entry in entries if entry.endswith(":vector")}


def declared_types(entries: list[str], names: Collection[str]) -> dict[str, ColumnType]:
    types: dict[str, ColumnType] = {type_: type_ for type_ in get_args(ColumnType)}
    declared: dict[str, ColumnType] = {}
    for entry in entries:
        name, colon, wanted = entry.rpartition(":")
        if colon and wanted == "vector":
            continue
        if not colon or wanted not in types:
            message = f"Write {quote(entry)} as `name:type`, where the type is one of {quote_all([*types, 'vector'])}."
            raise InvalidInputError("invalid_option", message, "column_types")
        require_column(name, names, "column_types")
        if declared.setdefault(name, types[wanted]) != wanted:
            message = f"Column {quote(name)} is given two types, {declared[name]} and {wanted}. Keep one."
            raise InvalidInputError("invalid_option", message, "column_types")
    return declared


def declared_suffixes(entries: list[str], names: Collection[str]) -> dict[str, list[str]]:
    suffixes: dict[str, list[str]] = {}
    for entry in entries:
        # Both a name and a suffix may hold a colon.
        name = max((name for name in names if entry.startswith(f"{name}:")), key=len, default=entry.rpartition(":")[0])
        if not name or not (suffix := entry[len(name) + 1 :]):
            message = f"Write {quote(entry)} as `name:suffix`, such as `income:.`."
            raise InvalidInputError("invalid_option", message, "strip_suffix")
        require_column(name, names, "strip_suffix")
        suffixes.setdefault(name, []).append(suffix)
    return suffixes


def strip_suffixes(name: str, cells: pl.Series, suffixes: list[str]) -> tuple[pl.Series, list[Notice]]:
    notices = []
    for suffix in suffixes:
        ending = cells.str.ends_with(suffix).fill_null(False)
        cells = cells.str.strip_suffix(suffix).str.strip_chars_end().zip_with(ending, cells)
        if not ending.any():
            message = f"No cell of column {quote(name)} ends in {quote(suffix)}, so `strip_suffix` changed nothing."
            notices.append(Notice("option_unused", message))
    return cells.replace("", None), notices


def without_listed(column: pl.Series, missing: list[str]) -> pl.Series:
    """`missing=-999` means that text, and the number too, however it was written."""
    if not missing or column.dtype == pl.Boolean:
        return column
    markers = pl.Series(missing).str.strip_chars()
    if column.dtype.is_temporal():
        markers = markers.str.to_date("%Y-%m-%d", strict=False)
    elif column.dtype.is_numeric():
        markers = markers.str.replace(r"^([+-]?[0-9]+)\.0*$", "${1}")
    return blank_out(column, column.is_in(markers.cast(column.dtype, strict=False).drop_nulls().implode()))
