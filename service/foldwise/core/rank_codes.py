"""What trees grow on: each cell as its place among its column's distinct values, laid out once for all folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.labels import MISSING, Categories
from foldwise.core.lazy import cached_property
from foldwise.core.sorting import order_of, rank_whole, rank_with_order

# A feature with fewer values than this is searched through a histogram.
FEW_CODES = 256


@dataclass(frozen=True, eq=False)
class RankCodes:
    """A missing cell takes the place after its column's values."""

    codes: Ints  # features × rows
    # By feature: the number of its distinct values, and where those of a number start in `values`, ascending.
    sizes: Ints
    categorical: Flags
    value_starts: Ints
    values: Floats
    # A feature with many codes has a list of the rows: by code, and then in their own order.
    has_list: Flags
    lists: Ints
    # Where each other feature's codes start among the slots of one histogram of them all.
    slot_starts: Ints
    # Each feature's place among those others; or among the lists, counted from 1.
    places: Ints

    @classmethod
    def of(cls, columns: Sequence[Floats | Categories], n_rows: int) -> "RankCodes":
        codes = np.empty((len(columns), n_rows), dtype=np.int32)
        values, orders = [], []
        for column, own in zip(columns, codes, strict=True):
            found, order = _encode(column, own)
            values.append(found)
            orders.append(order)
        distinct = (c.levels if isinstance(c, Categories) else own for c, own in zip(columns, values, strict=True))
        sizes = np.array(list(map(len, distinct)), dtype=np.int64)
        has_list = sizes >= FEW_CODES
        lists = np.empty((np.count_nonzero(has_list), n_rows), dtype=np.int32)
        for feature, rows in zip(np.flatnonzero(has_list), lists, strict=True):
            rows[:] = order_of(codes[feature]) if orders[feature] is None else orders[feature]
        return cls(
            codes=codes,
            sizes=sizes,
            categorical=np.array([isinstance(column, Categories) for column in columns], dtype=bool),
            value_starts=np.cumsum([0, *map(len, values)]),
            values=np.concatenate([np.empty(0), *values]),
            has_list=has_list,
            lists=lists,
            slot_starts=np.append(0, (sizes[~has_list] + 1).cumsum()),
            places=np.where(has_list, has_list.cumsum(), (~has_list).cumsum() - 1),
        )

    @cached_property
    def narrow(self) -> NDArray[np.uint8]:
        """The codes of the features without a list, as bytes, of which the cache holds four times as many."""
        narrow = np.empty((len(self.slot_starts) - 1, self.codes.shape[1]), dtype=np.uint8)
        for own, feature in zip(narrow, np.flatnonzero(~self.has_list), strict=True):
            own[:] = self.codes[feature]
        return narrow

    @cached_property
    def slots(self) -> NDArray[np.uint16]:
        """Rows × the features without a list. Only for a histogram of under 2¹⁶ slots."""
        slots = np.empty((self.codes.shape[1], len(self.slot_starts) - 1), dtype=np.uint16)
        for place, feature in enumerate(np.flatnonzero(~self.has_list)):
            slots[:, place] = self.codes[feature] + int(self.slot_starts[place])
        return slots


def _encode(column: Floats | Categories, codes: Ints) -> tuple[Floats, Ints | None]:
    """Fills in the codes. Returns a number's distinct values and, if it had to be sorted, the rows in its order."""
    if isinstance(column, Categories):
        codes[:] = np.where(column.codes == MISSING, len(column.levels), column.codes)
        return np.empty(0), None
    if counted := rank_whole(column):
        values, codes[:] = counted
        return values, None
    values, codes[:], order = rank_with_order(column)
    return values, order.astype(np.int32)
