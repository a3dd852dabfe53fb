"""What every format is first read into: columns in their places, not yet named or typed."""

from collections.abc import Callable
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

    name: str
    load: Callable[[], pl.Series | Readings]
    holds: Holds


@dataclass(frozen=True, eq=False)
class RawTable:
    """`keep_text` is told, before any is loaded, the places of the columns that must not come as `Readings`."""

    columns: list[RawColumn]
    n_rows: int
    place: Place
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)
    keep_text: Callable[[list[int]], None] = lambda _: None


def held(name: str, cells: pl.Series, holds: Holds) -> RawColumn:
    """Lets go of the cells once they are loaded."""
    return RawColumn(name, [cells.alias("")].pop, holds)
