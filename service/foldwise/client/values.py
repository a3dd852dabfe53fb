"""Data frames, arrays and schema objects as JSON. Their libraries are known by their methods, and never imported."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import BaseModel

from foldwise.wording import quote_all

_PLAIN = {str, int, bool, type(None)}


def to_json(value: Any) -> bytes:
    """A NaN outside a column stays, for the service to refuse: as null it would ask for the field's default."""
    return json.dumps(_plain(value), separators=(",", ":")).encode()


def to_inline(table: Any) -> dict[str, Any]:
    """The `data` of a request, from a data frame, a structured array, columns by name or a list of rows."""
    if (columns := columns_of(table)) is not None:
        return {"columns": columns}
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        return {"rows": [dict(zip(_names(row), map(_cell, row.values()), strict=True)) for row in table]}
    raise TypeError(
        f"A table's columns need names, and this {type(table).__name__} has none. Give a data frame, a list of "
        "dicts, or a dict of columns such as dict(zip(names, array.T))."
    )


def columns_of(table: Any) -> dict[str, Any] | None:
    """None for what has no named columns. A data frame's index is no column."""
    if isinstance(table, Mapping):
        names = list(table)
    elif hasattr(type(table), "collect"):
        return columns_of(table.collect())
    elif hasattr(table, "columns"):
        names = list(table.columns)
    else:
        names = list(getattr(getattr(table, "dtype", None), "names", None) or ())
        if not names:
            return None
    return {text: _plain(table[name]) for text, name in zip(_names(names), names, strict=True)}


def by_label(probabilities: Any, labels: Any) -> dict[str, Any]:
    """A matrix has a column for each of `labels`, in their order."""
    if (columns := columns_of(probabilities)) is not None:
        return columns
    rows, names = _plain(probabilities), _names(() if labels is None else labels)
    if not names or not all(isinstance(row, list) and len(row) == len(names) for row in rows):
        raise ValueError(
            "Probabilities bind by label. Give them as {label: column}, or as a matrix with `labels` that names "
            "each of its columns in order, such as labels=model.classes_."
        )
    return {name: [row[place] for row in rows] for place, name in enumerate(names)}


def _plain(value: Any) -> Any:
    if type(value) in _PLAIN or type(value) is float:
        return value
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(zip(_names(value), map(_plain, value.values()), strict=True))
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == value.to_integral_value() else float(value)
    if getattr(value, "ndim", None) == 0:
        return _plain(_unpack(value))
    if isinstance(value, Iterable) and not isinstance(value, bytes | set | frozenset):
        return [_cell(entry) for entry in _unpack(value)]
    raise TypeError(f"A {type(value).__name__} cannot be sent. Convert it to a number, a text, a date or a list.")


def _cell(value: Any) -> Any:
    if type(value) in _PLAIN:
        return value
    if type(value) is not float:
        pandas = sys.modules.get("pandas")
        value = None if pandas and (value is pandas.NA or value is pandas.NaT) else _plain(value)
    return None if value != value else value


def _unpack(array: Any) -> Any:
    """As Python's own values."""
    kind = getattr(getattr(array, "dtype", None), "kind", None)
    if kind == "m":
        raise TypeError("A duration cannot be sent. Convert it to a number, such as of seconds.")
    if kind == "M" and type(array).__module__.startswith("numpy"):
        # In nanoseconds, numpy would give integers.
        array = array.astype("datetime64[us]")
    return array.tolist() if hasattr(array, "tolist") else array


def _names(keys: Iterable[Any]) -> list[str]:
    """Spelled as JSON spells them, so that `True` is the label `true`."""
    names = [key if isinstance(key, str) else json.dumps(key) for key in map(_plain, keys)]
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise ValueError(f"Columns bind by name, and {quote_all(repeated)} is there more than once. Rename one.")
    return names
