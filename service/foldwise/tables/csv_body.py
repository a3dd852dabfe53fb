"""Reads the rows of a CSV file a block at a time."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import WHITESPACE
from foldwise.tables.csv_blocks import Block, split_regular
from foldwise.tables.csv_rows import COMMENT, Splitter, open_lines
from foldwise.tables.grid import is_empty_row, is_repeated_header, warn_of_empty_rows, warn_of_repeated_headers
from foldwise.tables.limits import MB, Limits
from foldwise.wording import count, quote

BLOCK_BYTES = 8 * MB


@dataclass(frozen=True)
class Shape:
    """A row has `usual` cells. It may have as few as `least`, or any number that are empty beyond `most`."""

    delimiter: str
    first_line: int
    least: int
    most: int
    usual: int


class Body:
    """The rows from `offset` on. `lines` and `notices` are known once `read` has given them all.

    A row that has the cells `header` is left out.
    """

    def __init__(self, path: Path, offset: int, line: int, shape: Shape, header: list[str], limits: Limits) -> None:
        self._header, self._repeats = header, pl.Series(dtype=pl.UInt32)
        self._comments: list[int] = []
        self._path, self._start, self._shape, self._limits = path, (offset, line), shape, limits
        self._uneven: list[int] = []
        self._gaps: list[range] = []
        self.lines, self._empty = pl.Series(dtype=pl.UInt32), pl.Series(dtype=pl.UInt32)

    def read(self) -> Iterator[pl.DataFrame]:
        """Untrimmed text. The next block is split while the caller works on this one."""
        blocks = self._blocks(*self._start)
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, blocks, None)
            while block := coming.result():
                coming = pool.submit(next, blocks, None)
                if len(cells := self._take_rows(block)):
                    self._limits.check_shape(len(self.lines), self._shape.most)
                    yield cells

    def notices(self) -> list[Notice]:
        notices = warn_of_empty_rows(self._empty, self.lines[-1], "line")
        notices += warn_of_repeated_headers(self._repeats, "line")
        if self._comments:
            message = (
                f"Left out {count(len(self._comments), 'comment')} below the first row, first in line "
                f"{self._comments[0]}. If `#` is a cell there, quote it."
            )
            notices.append(Notice("rows_dropped", message))
        if self._gaps:
            message = (
                f"The file has one column, so {count(sum(map(len, self._gaps)), 'blank line')} became missing cells, "
                f"first line {self._gaps[0].start}. If they are not rows, remove them."
            )
            notices.append(Notice("read_as_missing", message))
        if self._uneven:
            message = (
                f"Line {self._uneven[0]} has more or fewer empty cells at its end than most rows, and they were left "
                f"out. If an unquoted {quote(self._shape.delimiter)} has shifted its cells, quote it."
            )
            notices.append(Notice("doubtful_row", message))
        return notices

    def _blocks(self, offset: int, line: int) -> Iterator[Block]:
        with self._path.open("rb") as file:
            while data := os.pread(file.fileno(), BLOCK_BYTES, offset):
                block = self._split_at_once(data, offset, line) or self._split_by_row(offset, line, len(data))
                yield block
                offset, line = block.next_offset, block.next_line

    def _split_at_once(self, data: bytes, offset: int, line: int) -> Block | None:
        shape = self._shape
        if not (block := split_regular(data, offset, line, shape.delimiter, shape.usual)):
            return None
        cells = block.cells
        has_surplus = shape.usual > shape.most and not is_empty_row(cells[:, shape.most :]).all()
        # polars does not tell a blank line from a lone empty cell.
        if has_surplus or (shape.usual == 1 and is_empty_row(cells).any()):
            return None
        return Block(cells[:, : shape.most], block.lines, block.next_offset, block.next_line)

    def _split_by_row(self, offset: int, line: int, size: int) -> Block:
        shape, splitter = self._shape, Splitter(self._shape.delimiter)
        rows: list[list[str]] = []
        starts: list[int] = []
        with open_lines(self._path, offset, line) as lines:
            for text in lines:
                start = lines.number - 1
                if not (cells := splitter.split(text, lines, start)):
                    continue
                is_comment = shape.delimiter == WHITESPACE and text.startswith(COMMENT)
                if is_comment and (cells := cells[1:]) != self._header:
                    self._comments.append(start)
                    line = lines.number
                    continue
                # A blank line amid a lone column is an empty cell.
                if shape.usual == 1 and (gap := range(line, start)):
                    self._limits.check_shape(len(gap), 1)
                    self._gaps.append(gap)
                    rows += [[""]] * len(gap)
                    starts += gap
                rows.append(cells if len(cells) == shape.usual == shape.most else self._fit(cells, start))
                starts.append(start)
                line = lines.number
                if lines.offset >= offset + size:
                    break
        flat = pl.Series(list(chain.from_iterable(rows)), dtype=pl.String)
        columns = {str(place): flat.gather_every(shape.most, place) for place in range(shape.most)}
        return Block(pl.DataFrame(columns), pl.Series(starts, dtype=pl.UInt32), lines.offset, lines.number)

    def _fit(self, cells: list[str], line: int) -> list[str]:
        shape = self._shape
        # R's header has no cell above the row names.
        if self._header in (cells, ["", *cells]):
            cells = self._header
        elif "".join(cells).strip():
            if len(cells) < shape.least or "".join(cells[shape.most :]).strip():
                raise _ragged(cells, line, shape)
            if len(cells) != shape.usual and not self._uneven:
                self._uneven.append(line)
        return cells[: shape.most] + [""] * (shape.most - len(cells))

    def _take_rows(self, block: Block) -> pl.DataFrame:
        """Spreadsheets save empty rows as bare delimiters."""
        cells, lines = block.cells, block.lines
        if self._shape.usual > 1 and (empty := is_empty_row(cells)).any():
            self._empty.append(lines.filter(empty))
            cells, lines = cells.filter(~empty), lines.filter(~empty)
        if (repeated := is_repeated_header(cells, self._header, lines, "line")).any():
            self._repeats.append(lines.filter(repeated))
            cells, lines = cells.filter(~repeated), lines.filter(~repeated)
        self.lines.append(lines)
        return cells


def _ragged(cells: list[str], line: int, shape: Shape) -> InvalidInputError:
    expected = shape.least if len(cells) < shape.least else shape.most
    mark = " " if shape.delimiter == WHITESPACE else shape.delimiter
    model = f"line {shape.first_line} has {expected:,}"
    return InvalidInputError(
        "ragged_row",
        f"Line {line} has {count(len(cells), 'cell')} where {model}: {quote(mark.join(cells))}. Give every "
        f"row the same number, and quote cells that hold {quote(mark)}. If titles come before the header, "
        "set `skip_rows`; if the delimiter is another, `delimiter`; if the header lacks a name, `column_names`.",
        "file",
    )
