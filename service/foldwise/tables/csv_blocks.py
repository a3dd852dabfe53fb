"""Splits a block of CSV rows with polars, once it is known that polars will not misread it.

Left to itself, polars pads short rows and drops stray quotes. A block that has anything of the kind is given up,
for `csv_rows` to read or refuse.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from foldwise.schemas.datasets import WHITESPACE

_QUOTE, _LF, _CR, _SPACE, _TAB = b'"\n\r \t'


@dataclass(frozen=True, eq=False)
class Block:
    """Rows of text, the line that each starts on, and where the next block starts."""

    cells: pl.DataFrame
    lines: pl.Series
    next_offset: int
    next_line: int


def text_schema(width: int) -> dict[str, type[pl.String]]:
    return dict.fromkeys(map(str, range(width)), pl.String)


def split_regular(data: bytes, offset: int, line: int, delimiter: str, width: int) -> Block | None:
    """The whole rows that `data` starts with, if each has `width` cells and quotes only around cells."""
    if not delimiter.isascii():
        return None
    chars = np.frombuffer(data, np.uint8)
    breaks = np.flatnonzero(chars == _LF)
    if has_returns := _CR in data:
        returns = np.flatnonzero(chars[:-1] == _CR)
        breaks = np.sort(np.concatenate([breaks, returns[chars[returns + 1] != _LF]]), kind="stable")
    quotes = np.flatnonzero(chars == _QUOTE) if _QUOTE in data else breaks[:0]
    ending = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)
    if not len(ending):
        return None
    ends = breaks[ending]
    chars, quotes = chars[: ends[-1] + 1], quotes[quotes < ends[-1]]
    if delimiter == WHITESPACE:
        return _split_at_runs(chars, offset, line, width)
    if not _quotes_enclose_cells(chars, quotes, delimiter):
        return None
    if has_returns:
        chars = chars.copy()
        chars[ends] = _LF
    if (cells := _parse(chars.data, delimiter, width)) is None or len(cells) != len(ends):
        return None
    # A short row is padded with empty cells. polars refuses a long one, so with the right total there is neither.
    if (cells[:, -1] == "").any() and _count_delimiters(chars, quotes, delimiter) != len(ends) * (width - 1):
        return None
    lines = pl.Series(line + np.concatenate([[0], ending[:-1] + 1]), dtype=pl.UInt32)
    return Block(cells, lines, offset + len(chars), line + int(ending[-1]) + 1)


def _split_at_runs(chars: np.ndarray, offset: int, line: int, width: int) -> Block | None:
    """Leaves one space of each run between two cells, and none at a line's ends."""
    is_break = (chars == _LF) | (chars == _CR)
    is_gap = ((chars == _SPACE) | (chars == _TAB)) & ~np.logical_xor.accumulate(chars == _QUOTE)
    starts, stops = np.flatnonzero(np.diff(is_gap, prepend=False)).reshape(-1, 2).T
    # The row splitter knows what to do with a comment, and with spaces that make up a line.
    if (chars[starts - 1] == ord("#")).any() or (is_break[starts - 1] & is_break[stops]).any():
        return None
    is_kept, squeezed = ~is_gap, np.where(is_gap, np.uint8(_SPACE), chars)
    is_kept[starts[~is_break[starts - 1] & ~is_break[stops]]] = True
    # A last CR ends its row only where something other than LF follows.
    block = split_regular(squeezed[is_kept].tobytes() + b" ", offset, line, " ", width)
    return replace(block, next_offset=offset + len(chars)) if block else None


def _quotes_enclose_cells(chars: np.ndarray, quotes: np.ndarray, delimiter: str) -> bool:
    """A doubled quote closes its cell and opens it again. Before the first character comes the last, a line end."""
    may_border = np.zeros(256, bool)
    may_border[[ord(delimiter), _QUOTE, _LF, _CR]] = True
    return bool(may_border[chars[quotes[::2] - 1]].all() and may_border[chars[quotes[1::2] + 1]].all())


def _count_delimiters(chars: np.ndarray, quotes: np.ndarray, delimiter: str) -> int:
    delimiters = chars == ord(delimiter)
    if len(quotes):
        delimiters &= ~np.logical_xor.accumulate(chars == _QUOTE)
    return int(np.count_nonzero(delimiters))


def _parse(rows: memoryview, delimiter: str, width: int) -> pl.DataFrame | None:
    # Under a header, since polars takes data that starts with `x^` for compressed.
    header = delimiter.join(f'"{place}"' for place in range(width)).encode() + b"\n"
    try:
        return pl.read_csv(header + rows, separator=delimiter, schema=text_schema(width), empty_string_is_null=False)
    except pl.exceptions.PolarsError:
        return None
