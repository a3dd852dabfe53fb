"""What every format is first read into: columns in their places, not yet named or typed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from foldwise.errors import Notice
from foldwise.schemas.datasets import ReadAs
from foldwise.tables.frame import Place

# What a column's text may turn out to be. `written`: anything, as people write it; the cells are trimmed.
# `plain`: anything, as programs write it. `dates`: only dates, for which JSON has no type. `text`: nothing else.
Holds = Literal["written", "plain", "dates", "text"]


@dataclass(frozen=True, eq=False)
class RawColumn:
    """`load` is called once, so that only a few columns are ever unpacked at a time."""

    name: str
    load: Callable[[], pl.Series]
    holds: Holds


@dataclass(frozen=True, eq=False)
class RawTable:
    columns: list[RawColumn]
    n_rows: int
    place: Place
    read_as: ReadAs
    notices: list[Notice] = field(default_factory=list)


def held(name: str, cells: pl.Series, holds: Holds) -> RawColumn:
    """Lets go of the cells once they are loaded."""
    return RawColumn(name, [cells.alias("")].pop, holds)
