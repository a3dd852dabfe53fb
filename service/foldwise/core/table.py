"""A problem's data, encoded once. The encoding is lossless: nothing is learnt from the rows here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import MISSING, Categories

# Numbers have NaN for a missing cell, categories have `MISSING`.
Column = Floats | Categories
Features = Mapping[str, Column]


def count_missing(column: Column, rows: Ints) -> int:
    missing = column.codes[rows] == MISSING if isinstance(column, Categories) else np.isnan(column[rows])
    return int(np.count_nonzero(missing))


@dataclass(frozen=True, eq=False)
class RankCodes:
    """Each cell as its place among its column's distinct values; a missing cell takes the place after them."""

    codes: Ints  # features × rows
    sizes: Ints  # the number of distinct values of each feature
    values: tuple[Floats | None, ...]  # of a numeric feature, ascending


@dataclass(frozen=True, eq=False)
class Table:
    features: Features
    target: Floats | Categories
    _selections: dict[tuple[str, ...], "Table"] = field(default_factory=dict, repr=False)

    def select(self, names: tuple[str, ...]) -> "Table":
        """With these features alone. It is kept, so that folds share its rank codes."""
        if names == tuple(self.features):
            return self
        return self._selections.setdefault(names, Table({name: self.features[name] for name in names}, self.target))

    @property
    def n_rows(self) -> int:
        return len(self.target.codes if isinstance(self.target, Categories) else self.target)

    @property
    def n_classes(self) -> int:
        """Zero for a numeric target."""
        return len(self.target.levels) if isinstance(self.target, Categories) else 0

    @cached_property
    def rank_codes(self) -> RankCodes:
        codes = np.empty((len(self.features), self.n_rows), dtype=np.int32)
        sizes: list[int] = []
        values: list[Floats | None] = []
        for index, column in enumerate(self.features.values()):
            if isinstance(column, Categories):
                codes[index] = np.where(column.codes == MISSING, len(column.levels), column.codes)
                sizes.append(len(column.levels))
                values.append(None)
            else:
                distinct, codes[index] = np.unique(column, return_inverse=True, equal_nan=True)
                distinct = distinct[~np.isnan(distinct)]
                sizes.append(len(distinct))
                values.append(distinct)
        return RankCodes(codes, np.array(sizes, dtype=np.int64), tuple(values))
