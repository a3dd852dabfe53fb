"""Columns whose cells are lists: vectors of numbers, Spark's vectors, and lists of texts."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from foldwise.errors import InvalidInputError
from foldwise.tables.column_types import without_markers
from foldwise.tables.frame import Place, blank_out, by_row
from foldwise.tables.raw_table import Part, RawColumn, Unfit, Vectors
from foldwise.wording import count, quote

SPARK_FIELDS = ("type", "size", "indices", "values")
# As Python, numpy, PyTorch and Spark print a vector.
DENSE_TEXT = r"^(?:array\(|tensor\(|DenseVector\()?\[([^\[\]]*)\](?:,[^\[\]]*)?\)?$"
SPARSE_TEXT = r"^\(([0-9]+), ?\[([0-9, ]*)\], ?\[([^\[\]]*)\]\)$"
_JOINT = "|"


@dataclass(frozen=True, eq=False)
class Lists:
    """Each row's length, or null for a missing list, and the items of all rows in their order."""

    lengths: pl.Series
    items: pl.Series

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        lengths = column.list.len().cast(pl.Int64)
        return cls(lengths, column.filter(lengths > 0).explode().rechunk())

    @cached_property
    def starts(self) -> pl.Series:
        return self.lengths.cum_sum() - self.lengths

    @cached_property
    def rows(self) -> np.ndarray:
        """Of each item."""
        return np.repeat(np.arange(len(self.lengths)), self.lengths.fill_null(0).to_numpy())


def as_vectors(lists: Lists, place: Place = by_row) -> Part:
    """The items are numbers or booleans. Whole numbers beyond 64 bits come as their digits."""
    if uneven := _uneven(lists.lengths, place):
        return uneven
    if not len(lists.items):
        return _missing(len(lists.lengths))
    starts = lists.starts
    width = lists.lengths.drop_nulls()[0]
    return Vectors(width, lambda index: RawColumn(lambda: lists.items.gather(starts + index).alias(""), "plain"))


def as_joined_text(lists: Lists) -> RawColumn:
    def join() -> pl.Series:
        texts = pl.DataFrame({"row": lists.rows, "item": lists.items.cast(pl.String).fill_null("")})
        joined = texts.group_by("row").agg(pl.col("item").str.join(_JOINT))
        cells = pl.Series(dtype=pl.String).clear(len(lists.lengths)).scatter(joined["row"], joined["item"])
        return blank_out(cells, cells == "")

    return RawColumn(join, "text")


def is_spark_vector(fields: Set[str], kinds: pl.Series) -> bool:
    """Spark's `type` is 0 for a sparse vector and 1 for a dense one."""
    has_fields = fields in ({*SPARK_FIELDS}, {"type", "values"})
    return has_fields and kinds.dtype.is_integer() and bool(kinds.is_between(0, 1).all())


def as_spark_vectors(sizes: pl.Series, indices: Lists, values: Lists, place: Place = by_row) -> Part:
    """A row that has a size is sparse: it lists the places of its values, and is 0 elsewhere."""
    is_sparse = sizes.is_not_null()
    if not is_sparse.any():
        return as_vectors(values, place)
    widths = sizes.cast(pl.Int64).fill_null(values.lengths)
    if uneven := _uneven(widths, place):
        return uneven
    width, listed = widths.drop_nulls()[0], indices.lengths.fill_null(0)
    if len(odd := (listed != values.lengths.fill_null(0) * is_sparse).arg_true()):
        return Unfit(f"has a sparse vector with more or fewer values than indices, in {place(odd[0])}")
    rows = values.rows
    places = np.arange(len(rows)) - values.starts.fill_null(0).to_numpy()[rows]
    places[is_sparse.to_numpy()[rows]] = indices.items.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    is_misplaced = (places < 0) | (places >= width)
    is_misplaced[1:] |= (rows[1:] == rows[:-1]) & (places[1:] <= places[:-1])
    if is_misplaced.any():
        where = place(int(rows[is_misplaced.argmax()]))
        return Unfit(f"has a sparse vector whose indices are out of order or beyond its size, in {where}")
    order = np.argsort(places, kind="stable")
    places, numbers = places[order], values.items.cast(pl.Float64).to_numpy()
    zeros = np.where(widths.is_null().to_numpy(), np.nan, 0.0)

    def load(index: int) -> pl.Series:
        column, chosen = zeros.copy(), order[slice(*np.searchsorted(places, [index, index + 1]))]
        column[rows[chosen]] = numbers[chosen]
        return pl.Series(column, nan_to_null=True)

    return Vectors(width, lambda index: RawColumn(lambda: load(index), "plain")) if width > 0 else _missing(len(sizes))


def parse_vectors(name: str, cells: pl.Series, place: Place) -> Part:
    """From text such as `[0.1, 0.9]`, `[0.1 0.9]` or Spark's `(3,[2],[5.0])`."""
    cells = without_markers(cells.str.strip_chars())
    plain = cells.str.replace_all(r"np\.[a-z]+[0-9]+\(([^()]*)\)", "${1}")
    sizes, indices, sparse = plain.str.extract_groups(SPARSE_TEXT).struct.unnest()
    texts = Lists.of(plain.str.extract(DENSE_TEXT).fill_null(sparse).str.extract_all(r"[^\s,]+"))
    numbers = texts.items.cast(pl.Float64, strict=False)
    strays = texts.rows[(numbers.is_null() & without_markers(texts.items).is_not_null()).to_numpy()]
    if unread := [*(texts.lengths.is_null() & cells.is_not_null()).arg_true().head(1), *strays[:1].tolist()]:
        message = (
            f"Column {quote(name)} must hold vectors such as [0.1, 0.9], but {place(min(unread))} holds "
            f"{quote(cells[min(unread)])}. Write each one in full, or make it missing."
        )
        raise InvalidInputError("wrong_column_type", message, "column_types")
    values = Lists(texts.lengths, numbers.fill_nan(None))
    return as_spark_vectors(
        sizes.cast(pl.Int64, strict=False), Lists.of(indices.str.extract_all("[0-9]+")), values, place
    )


def _uneven(lengths: pl.Series, place: Place) -> Unfit | None:
    if lengths.min() == lengths.max():
        return None
    first = lengths.is_not_null().arg_true()[0]
    other = (lengths != lengths[first]).arg_true()[0]
    return Unfit(
        f"holds lists of different lengths: {count(lengths[first], 'item')} in {place(first)}, and "
        f"{lengths[other]:,} in {place(other)}"
    )


def _missing(n_rows: int) -> RawColumn:
    return RawColumn(lambda: pl.Series(dtype=pl.String).clear(n_rows), "text")
