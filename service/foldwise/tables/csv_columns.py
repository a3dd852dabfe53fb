"""Holds a CSV file's columns compactly while its blocks come in.

Loose, a cell of text takes 16 bytes however short it is, so text is kept joined. Plain numbers are the bulk of a large
file, so they are parsed block by block and their text is let go. If it is needed after all, the file is read again.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from foldwise.schemas.datasets import ReadOptions
from foldwise.tables import numbers
from foldwise.tables.column_types import PERHAPS_ZERO, Readings, is_marker
from foldwise.tables.frame import blank_out

# Text cannot hold it.
_JOINT = "\0"
_CELLS_TO_GUESS_BY = 50_000
_WHOLE = re.compile(numbers.WHOLE)
_WRITTEN = {mark: re.compile(numbers.written_pattern(mark)) for mark in ".,"}


@dataclass(frozen=True)
class _Guess:
    """How a column's first cells write their numbers. `decimal` is empty where they have no mark."""

    dtype: type[pl.DataType]
    decimal: str
    has_spaces: bool

    def parse(self, cells: pl.DataFrame, missing: list[str]) -> Iterator[pl.Series | None]:
        """Of all the columns with this guess at once, since there may be thousands. None for one that belies it."""
        each = pl.all()
        if self.has_spaces:
            cells = cells.select(each.str.strip_chars())
        if missing:
            cells = cells.select(each.replace(missing, ""))
        is_odd, numerals = numbers.is_padded(each).any(), each
        if self.decimal == ",":
            is_odd |= each.str.join("").str.contains(".", literal=True)
            numerals = each.str.replace(",", ".", literal=True)
        parsed = cells.select(numerals.cast(self.dtype, strict=False))
        oddities = cells.select(is_odd)
        if self.dtype.is_float():
            parsed = parsed.fill_nan(None)
            oddities.vstack(parsed.select((each.abs() >= numbers.LONG).any()), in_place=True)
        checks = oddities.max().row(0), cells.select((each == "").sum()).row(0)
        for text, column, odd, empty in zip(cells, parsed, *checks, strict=True):
            if odd or (column.null_count() > empty and _has_words(text.filter(column.is_null()))):
                yield None
            else:
                yield column.alias("")


class PackedColumns:
    """Takes blocks of untrimmed text. `read_again` gives the same blocks once more."""

    def __init__(self, width: int, options: ReadOptions, read_again: Callable[[], Iterable[pl.DataFrame]]) -> None:
        self._options, self._read_again = options, read_again
        self._missing = [marker.strip() for marker in options.missing]
        self._guesses: dict[int, _Guess] | None = None
        self._pieces: dict[int, list[pl.Series]] = {place: [] for place in range(width)}
        self._given_up: set[int] = set()

    def add(self, cells: pl.DataFrame) -> None:
        if is_first := self._guesses is None:
            guesses = enumerate(map(self._guess, cells.head(20 + _CELLS_TO_GUESS_BY // cells.width)))
            self._guesses = {place: guess for place, guess in guesses if guess}
        for place in self._add_numbers(cells, self._guesses):
            del self._guesses[place]
            if not is_first:
                self._given_up.add(place)
        self._add_text(cells, self._pieces.keys() - self._guesses.keys() - self._given_up)

    def keep_text(self, places: Iterable[int]) -> None:
        """Must come before `take`. `places` are the columns whose text is needed, whatever they hold."""
        guesses = self._guesses or {}
        if again := self._given_up | {place for place in places if guesses.pop(place, None)}:
            self._pieces |= {place: [] for place in again}
            for cells in self._read_again():
                self._add_text(cells, again)
        self._given_up = set()

    def is_empty(self, place: int) -> bool:
        pieces = self._pieces[place]
        return pieces[0].dtype == pl.String and not pl.concat(pieces).str.contains(f"[^{_JOINT}]").any()

    def take(self, place: int) -> pl.Series | Readings:
        """Trimmed text with null for an empty cell, or the numbers that it spells."""
        pieces = self._pieces.pop(place)
        if guess := (self._guesses or {}).get(place):
            return Readings({guess.decimal: pl.concat(pieces)}, "decimal" if guess.decimal else None)
        cells = pl.concat(pieces).str.split(_JOINT).explode().alias("")
        return blank_out(cells, cells == "")

    def _guess(self, column: pl.Series) -> _Guess | None:
        """Only where the first cells leave no doubt about the decimal mark."""
        given = set(column.to_list())
        trimmed = {cell.strip() for cell in given}
        cells = [cell for cell in trimmed if not (is_marker(cell) or cell in self._missing)]
        if cells and all(map(_WHOLE.match, cells)):
            return _Guess(pl.Int64, "", trimmed != given)
        fitting = [mark for mark in self._options.decimal or ".," if all(map(_WRITTEN[mark].match, cells))]
        return _Guess(pl.Float64, fitting[0], trimmed != given) if cells and len(fitting) == 1 else None

    def _add_numbers(self, cells: pl.DataFrame, guesses: dict[int, _Guess]) -> list[int]:
        """Gives the columns that are not plain numbers after all."""
        failed = []
        for guess in set(guesses.values()):
            places = [place for place in guesses if guesses[place] == guess]
            for place, parsed in zip(places, guess.parse(cells[:, places], self._missing), strict=True):
                if parsed is None:
                    failed.append(place)
                else:
                    self._pieces[place].append(parsed)
        return failed

    def _add_text(self, cells: pl.DataFrame, places: set[int]) -> None:
        joined = cells.select(pl.nth(list(places)).str.strip_chars().str.join(_JOINT))
        for place, piece in zip(places, joined, strict=True):
            self._pieces[place].append(piece)


def _has_words(cells: pl.Series) -> bool:
    """A marker that may mean zero gets a warning, which quotes its cell."""
    words = (cell.strip().lower() for cell in (cells.unique() if len(cells) > 100 else cells).to_list())
    return any(not is_marker(word) or word in PERHAPS_ZERO for word in words)
