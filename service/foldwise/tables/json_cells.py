"""JSON's values as a column, for files and for inline data alike."""

from collections.abc import Sequence

import polars as pl

from foldwise.core.labels import spell
from foldwise.errors import InvalidInputError
from foldwise.schemas.base import Cell
from foldwise.tables.raw_table import Holds
from foldwise.tables.writing import as_text
from foldwise.wording import count, quote

_LARGEST_EXACT = 2**53


class JsonColumn:
    """Takes its cells in batches, so that a large file is never all Python objects at once."""

    def __init__(self, cells: Sequence[Cell] = ()) -> None:
        self._pieces: list[pl.Series] = []
        self.types: set[type] = set()
        self._largest_whole = 0
        self.extend(cells)

    @property
    def is_strings(self) -> bool:
        return self.types <= {str}

    @property
    def holds(self) -> Holds:
        """JSON's own types stand, and a mix of them is typed by its spelling."""
        return "dates" if self.is_strings else "plain"

    def extend(self, cells: Sequence[Cell]) -> None:
        types = set(map(type, cells)) - {type(None)}
        if str in types and "" in cells:
            cells = [None if cell == "" else cell for cell in cells]
            types = set(map(type, cells)) - {type(None)}
        self.types |= types
        if int in types:
            self._largest_whole = max(self._largest_whole, max(abs(cell) for cell in cells if type(cell) is int))
        dtype = self._dtype(types)
        self._pieces.append(pl.Series(cells if dtype else list(map(_spell, cells)), dtype=dtype or pl.String))

    def finish(self) -> pl.Series:
        if dtype := self._dtype(self.types):
            return pl.concat([piece.cast(dtype) for piece in self._pieces])
        text = pl.concat(list(map(as_text, self._pieces)))
        bits = {"0": 0, "1": 1, "false": 0, "true": 1}
        if bool in self.types and text.is_in(["0", "1"]).any() and text.is_in(list(bits)).all():
            return text.replace_strict(bits, return_dtype=pl.Int64)
        return text

    def _dtype(self, types: set[type]) -> type[pl.DataType] | None:
        """The one that holds such values exactly as they are."""
        if types <= {str}:
            return pl.String
        if types == {bool}:
            return pl.Boolean
        if types == {int}:
            return pl.Int64 if self._largest_whole < 2**63 else None
        is_exact = types == {float} or (types == {int, float} and self._largest_whole <= _LARGEST_EXACT)
        return pl.Float64 if is_exact else None


def _spell(cell: Cell) -> str | None:
    # Written out in digits, 1e30 would pass for an identifier.
    if isinstance(cell, float) and abs(cell) > _LARGEST_EXACT:
        return repr(cell)
    return None if cell is None else spell(cell)


def refuse_ragged(columns: dict[str, list[Cell]], location: str) -> None:
    """`location` may have a gap for the column's name."""
    first = next(iter(columns), "")
    for name, cells in columns.items():
        if len(cells) != len(columns[first]):
            raise InvalidInputError(
                "length_mismatch",
                f"Column {quote(name)} has {count(len(cells), 'cell')} where {quote(first)} has "
                f"{len(columns[first]):,}. Give each one a cell a row, with null for a missing one.",
                location.format(name),
            )
