"""What is said of a table without its cells."""

import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.errors import Notice
from foldwise.schemas.datasets import Column, ReadAs
from foldwise.tables.frame import Frame, ReadTable, height, type_of

_SLICE_ROWS = 100_000


@dataclass(frozen=True)
class Summary:
    n_rows: int
    columns: list[Column]
    sha256: str
    read_as: ReadAs
    notices: list[Notice]


def summarise(table: ReadTable) -> Summary:
    with ThreadPoolExecutor(1) as pool:
        sha256 = pool.submit(content_hash, table.frame)
        columns = [_profile(name, column) for name, column in table.frame.items()]
    return Summary(height(table.frame), columns, sha256.result(), table.read_as, table.notices)


def _profile(name: str, column: pl.Series) -> Column:
    profile = {"name": name, "type": type_of(column), "missing": column.null_count(), "min": None, "max": None}
    if not (column.dtype.is_numeric() and column.count()):
        return Column.model_validate(profile | {"distinct": column.n_unique() - column.has_nulls()})
    # Sorting takes less memory than hashing. numpy's own sort is several times slower on AMD's Zen 4.
    ordered = column.drop_nulls().sort(multithreaded=False).to_numpy()
    distinct = 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
    return Column.model_validate(profile | {"distinct": distinct, "min": ordered[0].item(), "max": ordered[-1].item()})


def content_hash(frame: Frame) -> str:
    """The same for the same names and cells, whichever way the numbers and times were stored."""
    digest = hashlib.sha256()
    for name, column in frame.items():
        # A column without values has a type only in Parquet.
        type_ = type_of(column) if column.count() else None
        digest.update(json.dumps([name, type_, len(column)]).encode())
        digest.update(np.packbits(column.is_null().to_numpy()).tobytes())
        for part in _canonical_bytes(column.drop_nulls()) if type_ else ():
            digest.update(part)
    return digest.hexdigest()


def _canonical_bytes(cells: pl.Series) -> Iterator[bytes]:
    slices = [cells.slice(start, _SLICE_ROWS) for start in range(0, len(cells), _SLICE_ROWS)]
    if cells.dtype == pl.String:
        yield from (part.str.len_bytes().to_numpy().astype("<u4").tobytes() for part in slices)
        yield from (part.str.join("").item().encode() for part in slices)
    elif cells.dtype == pl.Float64 and not all(_is_whole(part.to_numpy()) for part in slices):
        yield b"f"
        yield from ((part.to_numpy() + 0.0).astype("<f8").tobytes() for part in slices)
    else:
        yield b"i"
        for part in slices:
            counted = part.cast(pl.Datetime("us")) if part.dtype.is_temporal() else part
            yield counted.cast(pl.Int64).to_numpy().astype("<i8").tobytes()


def _is_whole(numbers: np.ndarray) -> bool:
    return bool(((numbers == np.trunc(numbers)) & (numbers >= -(2.0**63)) & (numbers < 2.0**63)).all())
