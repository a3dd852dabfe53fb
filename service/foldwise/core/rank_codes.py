"""What trees grow on: each cell as its place among its column's distinct values, laid out once for all folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import MISSING, Categories
from foldwise.core.order_kernels import list_by_code, rank_in_order

# A feature with fewer values than this, and so a code that fits a byte, is searched through a histogram.
FEW_CODES = 256


@dataclass(frozen=True, eq=False)
class RankCodes:
    """A missing cell takes the place after its column's values."""

    codes: Ints  # features × rows
    sizes: Ints  # the number of distinct values of each feature
    values: tuple[Floats | None, ...]  # of a numeric feature, ascending
    few: NDArray[np.uint8]  # the codes again, as rows × the features that have few
    lists: Ints  # for each of the others, the rows by code, and then in their own order

    @classmethod
    def of(cls, columns: Sequence[Floats | Categories], n_rows: int) -> "RankCodes":
        codes = np.empty((len(columns), n_rows), dtype=np.int32)
        values = tuple(_encode(column, own) for column, own in zip(columns, codes, strict=True))
        distinct = (c.levels if isinstance(c, Categories) else v for c, v in zip(columns, values, strict=True))
        sizes = np.array([len(each) for each in distinct if each is not None], dtype=np.int64)
        has_few = sizes < FEW_CODES
        lists = np.empty((np.count_nonzero(~has_few), n_rows), dtype=np.int32)
        for feature, rows in zip(np.flatnonzero(~has_few), lists, strict=True):
            list_by_code(codes[feature], np.zeros(sizes[feature] + 2, dtype=np.int32), rows)
        return cls(codes, sizes, values, np.ascontiguousarray(codes[has_few].astype(np.uint8).T), lists)


def _encode(column: Floats | Categories, codes: Ints) -> Floats | None:
    if isinstance(column, Categories):
        codes[:] = np.where(column.codes == MISSING, len(column.levels), column.codes)
        return None
    lowest, highest = column.min(), column.max()
    if lowest > -(2**31) and highest < min(2**31, lowest + 4 * len(column)):
        # Whole numbers of a narrow range need no sort.
        whole = column.astype(np.int64)
        if (whole == column).all():
            whole -= int(lowest)
            is_present = np.bincount(whole) > 0
            codes[:] = (is_present.cumsum() - 1)[whole]
            return np.asarray(np.flatnonzero(is_present) + lowest)
    # numpy's quick sort gives way to a slow one at the first NaN.
    order = np.argsort(np.where(np.isnan(column), np.inf, column) if np.isnan(lowest) else column)
    values = np.empty(len(column))
    return values[: rank_in_order(column, order, codes, values)].copy()
