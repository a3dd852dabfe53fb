"""A table on its way out, written a piece at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from foldwise.tables.frame import Frame, height
from foldwise.tables.sizes import CELL_BYTES, text_bytes
from foldwise.tables.writing import MEDIA_TYPES, to_file

PIECE_BYTES = 32 * 2**20
_JSON_HEAD, _JSON_TAIL = b'{"items":[', b'],"next_cursor":null}'


@dataclass(frozen=True)
class Download:
    name: str
    media_type: str
    pieces: Iterator[bytes]


def to_download(frame: Frame, name: str, format_: str) -> Download:
    """Its pieces join to what `to_file` gives."""
    return Download(f"{name}.{format_}", MEDIA_TYPES[format_], _write_pieces(frame, format_))


def _write_pieces(frame: Frame, format_: str) -> Iterator[bytes]:
    def write(start: int, stop: int) -> bytes:
        return to_file({name: cells[start:stop] for name, cells in frame.items()}, "", format_).content

    # Parquet is compressed, and so smaller than the table that is in memory already.
    if format_ == "parquet" or len(ends := _ends_of_pieces(frame)) == 1:
        yield to_file(frame, "", format_).content
        return
    head, between, tail = (_JSON_HEAD, b",", _JSON_TAIL) if format_ == "json" else (write(0, 0), b"", b"")
    for start, stop in pairwise([0, *ends]):
        yield between if start else head
        yield write(start, stop).removeprefix(head).removesuffix(tail)
    yield tail


def _ends_of_pieces(frame: Frame) -> list[int]:
    # In JSON each row repeats the names.
    sizes = np.full(height(frame), sum(CELL_BYTES + len(name) for name in frame))
    for column in frame.values():
        if column.dtype == pl.String:
            sizes += text_bytes(column)
    return [*(np.flatnonzero(np.diff(np.cumsum(sizes) // PIECE_BYTES)) + 1).tolist(), height(frame)]
