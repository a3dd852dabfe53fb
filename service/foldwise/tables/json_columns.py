"""Gathers the columns of a JSON file, whose cells may be lists or objects, a batch of rows at a time."""

from collections.abc import Callable, Collection, Iterator
from itertools import chain
from typing import Any

import polars as pl

from foldwise.tables import lists
from foldwise.tables.column_types import without_markers
from foldwise.tables.flattening import Choice
from foldwise.tables.frame import by_row
from foldwise.tables.json_cells import JsonColumn
from foldwise.tables.json_values import check_depth
from foldwise.tables.limits import Limits
from foldwise.tables.lists import Lists
from foldwise.tables.raw_table import Fields, Part, Unfit, held

_SHAPES: dict[type, str] = {dict: "an object", list: "a list"}


class NestedColumn:
    """All of its cells that are not missing have one shape: plain values, lists, or objects."""

    def __init__(self, gatherer: "Gatherer", name: str, root: str, depth: int, is_kept: bool) -> None:
        self._gatherer, self._name, self._root, self._depth = gatherer, name, root, depth
        self._is_kept = is_kept or name in gatherer.choice.kept
        self._n_rows = 0
        self._shape: tuple[str, int] | None = None
        self._fault: str | None = None
        # The cells, or the items of all lists.
        self._values = JsonColumn()
        self._lengths: list[pl.Series] = []
        self._fields: dict[str, NestedColumn | None] = {}

    @property
    def is_strings(self) -> bool:
        return self._shape is None or (self._shape[0] == "a value" and self._values.is_strings)

    def extend(self, cells: list[Any], first_row: int) -> None:
        """Rows that it was not given, before `first_row`, are missing."""
        if self._fault:
            return
        for shape, row in self._shapes(cells):
            self._shape = self._shape or (shape, first_row + row)
            if shape != self._shape[0]:
                self._fault = (
                    f"holds {self._shape[0]} in {by_row(self._shape[1])}, and {shape} in row {first_row + row}"
                )
                return
        if not self._shape:
            return
        gap = [None] * (first_row - self._n_rows)
        self._n_rows = first_row + len(cells)
        if self._shape[0] == "a value":
            self._values.extend(gap + cells if gap else cells)
        elif self._depth >= self._gatherer.limits.json_depth:
            raise self._gatherer.limits.too_deep()
        elif self._shape[0] == "a list":
            self._extend_lists(gap + cells)
        else:
            self._extend_objects([cell or {} for cell in cells], first_row)

    def finish(self, n_rows: int, is_untyped: bool = False) -> Part:
        if self._fault:
            return Unfit(self._fault)
        if self._fields:
            return self._spark_vectors(n_rows) or Fields(
                {key: field.finish(n_rows) if field else None for key, field in self._fields.items()}
            )
        if not self._lengths:
            cells = self._cells(n_rows)
            if is_untyped:
                return held(cells.str.strip_chars().replace("", None), "written")
            return held(cells, self._values.holds)
        if self._values.is_strings and self._values.types:
            return lists.as_joined_text(self._lists(n_rows))
        found, types = self._lists(n_rows), self._values.types
        # R's jsonlite writes a missing number as "NA".
        given = without_markers(found.items) if str in types else found.items.clear()
        has_words = given.cast(pl.Float64, strict=False).count() < given.count()
        if (types <= {int, float, str} and not has_words) or types == {bool}:
            return lists.as_vectors(found)
        return Unfit("holds lists whose items are neither all numbers nor all texts")

    @staticmethod
    def _shapes(cells: list[Any]) -> Iterator[tuple[str, int]]:
        """Each with its first row."""
        types = list(map(type, cells))
        present = set(types) - {type(None)}
        rows = {type_: types.index(type_) for type_ in present - {str}}
        if str in present:
            rows |= next(({str: row} for row, cell in enumerate(cells) if type(cell) is str and cell), {})
        return ((_SHAPES.get(type_, "a value"), rows[type_]) for type_ in sorted(rows, key=rows.__getitem__))

    def _extend_lists(self, cells: list[Any]) -> None:
        items = list(chain.from_iterable(filter(None, cells)))
        if inner := _SHAPES.keys() & set(map(type, items)):
            check_depth(items, self._depth, self._gatherer.limits)
            self._fault = f"holds lists of {'objects' if dict in inner else 'lists'}"
            return
        self._values.extend(items)
        self._lengths.append(pl.Series([len(cell) if type(cell) is list else None for cell in cells], dtype=pl.Int64))

    def _extend_objects(self, objects: list[dict[str, Any]], first_row: int) -> None:
        keys = dict.fromkeys(chain.from_iterable(objects))
        for key in keys:
            if key not in self._fields:
                self._fields[key] = self._new_field(key.encode().decode())
        self._gatherer.check_size(self._root, self._n_rows)
        for key in keys:
            if field := self._fields[key]:
                field.extend([each.get(key) for each in objects], first_row)

    def _new_field(self, key: str) -> "NestedColumn | None":
        gatherer, name = self._gatherer, f"{self._name}.{key}"
        # Spark's fields make a vector only together, and a field whose name is taken will get another.
        if key in lists.SPARK_FIELDS or name in gatherer.names or gatherer.choice.may_keep(name, self._is_kept):
            gatherer.width += any(self._fields.values()) and key not in lists.SPARK_FIELDS
            return NestedColumn(gatherer, name, self._root, self._depth + 1, self._is_kept)
        return None

    def _cells(self, n_rows: int) -> pl.Series:
        cells = self._values.finish()
        return cells.extend_constant(None, n_rows - len(cells))

    def _lists(self, n_rows: int) -> Lists:
        lengths = pl.concat([pl.Series(dtype=pl.Int64), *self._lengths])
        return Lists(lengths.extend_constant(None, n_rows - len(lengths)), self._values.finish().rechunk())

    def _spark_vectors(self, n_rows: int) -> Part:
        absent = NestedColumn(self._gatherer, "", "", 0, False)
        parts = kinds, sizes, indices, values = [self._fields.get(key) or absent for key in lists.SPARK_FIELDS]
        is_sound = not any(part._fault or part._fields or part._values.types - {int, float} for part in parts)
        is_shaped = (
            values._lengths and not (kinds._lengths or sizes._lengths) and (indices._lengths or not indices._shape)
        )
        if not (is_sound and is_shaped and lists.is_spark_vector(self._fields.keys(), kinds._cells(n_rows))):
            return None
        return lists.as_spark_vectors(sizes._cells(n_rows), indices._lists(n_rows), values._lists(n_rows))


class Gatherer:
    """`depth` is that of what holds a cell. `width` counts the columns that are kept, and a list as one."""

    def __init__(self, choice: Choice, asked_names: list[str], depth: int, limits: Limits) -> None:
        self.choice, self.limits = choice, limits
        self._asked_names, self._depth = asked_names, depth
        self._columns: dict[str, NestedColumn | None] = {}
        self.names: set[str] = set()
        self.n_rows = self.width = 0
        self._left_out_types: set[type] = set()

    def add_columns(self, columns: dict[str, list[Any]]) -> None:
        self._add(columns, columns.__getitem__, len(next(iter(columns.values()), ())))

    def add_records(self, records: list[dict[str, Any]]) -> None:
        keys = dict.fromkeys(chain.from_iterable(records))
        self._add(keys, lambda key: [record.get(key) for record in records], len(records))

    def check_size(self, nested_name: str, n_rows: int) -> None:
        self.limits.check_spread(nested_name, n_rows, self.width)

    def finish(self) -> list[tuple[str, Part]]:
        # A file with nothing but strings came from CSV, and has no types of its own.
        is_untyped = all(column.is_strings for column in self._columns.values() if column)
        is_untyped &= self._left_out_types <= {str, type(None)}
        return [(key, each.finish(self.n_rows, is_untyped) if each else None) for key, each in self._columns.items()]

    def _add(self, keys: Collection[str], cells_of: Callable[[str], list[Any]], size: int) -> None:
        for key in keys:
            if key not in self._columns:
                place = len(self._columns)
                name = self._asked_names[place] if place < len(self._asked_names) else key.encode().decode()
                # A column without a name gets one later.
                is_read = not name or self.choice.may_keep(name)
                self._columns[key] = NestedColumn(self, name, name, self._depth, not name) if is_read else None
                self.names.add(name)
                self.width += is_read
        self.limits.check_shape(self.n_rows + size, self.width)
        for key in keys:
            if column := self._columns[key]:
                column.extend(cells_of(key), self.n_rows)
            else:
                self._left_out_types.update(map(type, cells_of(key)))
        self.n_rows += size
