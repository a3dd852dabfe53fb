"""What every format is first read into: columns in their places, not yet named or typed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from foldwise.errors import Notice
from foldwise.schemas.datasets import ReadAs
from foldwise.tables.column_types import Readings
from foldwise.tables.frame import Place

# What a column's text may turn out to be. `written`: anything, as people write it; the cells are trimmed.
# `plain`: anything, as programs write it. `dates`: only dates, for which JSON has no type. `text`: nothing else.
Holds = Literal["written", "plain", "dates", "text"]


@dataclass(frozen=True, eq=False)
class RawColumn:
    """`load` is called once, so that few columns are unpacked at a time. It gives `Readings` if they are known."""

    load: Callable[[], pl.Series | Readings]
    holds: Holds


@dataclass(frozen=True, eq=False)
class Vectors:
    """A column of equally long lists. `at` gives the column of one place in them."""

    width: int
    at: Callable[[int], RawColumn]


@dataclass(frozen=True, eq=False)
class Fields:
    """A column of structs or objects."""

    parts: Mapping[str, "LazyPart"]


@dataclass(frozen=True)
class Unfit:
    """A column that no table can hold. `fault` follows its name in a sentence."""

    fault: str


# A column of a file. None is one that was not read, because the options leave it out.
Part = RawColumn | Vectors | Fields | Unfit | None
# A function makes the part, and is called only if that may be kept.
LazyPart = Part | Callable[[], Part]


@dataclass(frozen=True, eq=False)
class RawTable:
    """`keep_text` is told, before any is loaded, the places of the columns that must not come as `Readings`."""

    columns: Sequence[tuple[str, LazyPart]]
    n_rows: int
    place: Place
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)
    keep_text: Callable[[list[int]], None] = lambda _: None


def held(cells: pl.Series, holds: Holds) -> RawColumn:
    """Lets go of the cells once they are loaded."""
    return RawColumn([cells.alias("")].pop, holds)
