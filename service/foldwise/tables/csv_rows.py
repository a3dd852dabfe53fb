"""Splits CSV text into rows, one at a time. This is the reference for what a row is, and says what is wrong with one.

Python's `csv` module will not do: strict, it refuses a space after a closing quote, and lenient, it mends broken
quotes in silence.
"""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import WHITESPACE

LONGEST_ROW = 2**24
# As `numpy.savetxt` starts its header and footer.
COMMENT = "# "
_WORD = re.compile(r"[^ \t\r\n]+")


class Lines:
    """Keeps count of where the next line starts."""

    def __init__(self, file: io.TextIOWrapper, offset: int, number: int) -> None:
        self._file = file
        self.offset, self.number = offset, number

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        line = self._file.readline(LONGEST_ROW)
        if not line:
            raise StopIteration
        if len(line) == LONGEST_ROW:
            message = f"Line {self.number} has {LONGEST_ROW:,} characters or more. Give each row a line of its own."
            raise InvalidInputError("line_too_long", message, "file")
        self.offset += len(line.encode())
        self.number += 1
        return line


@contextmanager
def open_lines(path: Path, offset: int = 0, number: int = 1) -> Iterator[Lines]:
    with path.open("rb") as file:
        # A program that adds a byte-order mark may not see that there is one already.
        while number == 1 and file.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8:
            offset = file.tell()
        file.seek(offset)
        yield Lines(io.TextIOWrapper(file, "utf-8", newline=""), offset, number)


class Splitter:
    def __init__(self, delimiter: str) -> None:
        self._delimiter = delimiter
        quoted = r'"((?:[^"]++|"")*+)("?)'
        if delimiter == WHITESPACE:
            cell = rf"[ \t]*+(?:{quoted}|([^ \t\r\n]*+))(?:([ \t]*+(?:[\r\n]|\Z))|([ \t]))?"
        else:
            mark, padding = re.escape(delimiter), "[{}]*+".format(" \t".replace(delimiter, ""))
            cell = rf"{padding}(?:{quoted}{padding}|([^{mark}\r\n]*+))(?:([\r\n]|\Z)|({mark}))?"
        self._cell = re.compile(cell)

    def split(self, text: str, more: Iterator[str], line: int) -> list[str]:
        """The cells of the row that starts with this line. A blank line has none, where `""` has one."""
        if '"' not in text or (self._delimiter == WHITESPACE and text.startswith(COMMENT)):
            cells = self.split_plainly(text)
            return cells if len(cells) > 1 or "".join(cells).strip() else []
        cells, position = [], 0
        while found := self._cell.match(text, position):
            quoted, closing, bare, end, delimiter = found.groups()
            if quoted is not None and not closing:
                text, position = text[position:] + _rest_of_cell(more, line), 0
                continue
            if end is None and delimiter is None:
                raise _broken_quote(line, f"has text after the closing quote of cell {len(cells) + 1}")
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            if delimiter is None:
                break
            position = found.end()
        return cells

    def split_plainly(self, text: str) -> list[str]:
        """With no regard to quotes."""
        return _WORD.findall(text) if self._delimiter == WHITESPACE else text.rstrip("\r\n").split(self._delimiter)


def double_escaped_quotes(content: bytes) -> bytes:
    """Spark, and R's `write.table`, put a backslash before a quote inside a quoted cell."""

    def rewrite(cell: re.Match[bytes]) -> bytes:
        return b"\\".join(part.replace(b'\\"', b'""') for part in cell[0].split(b"\\\\"))

    return re.sub(rb'(?s)"(?:[^"\\]++|\\.)*+(?:"|\\?\Z)', rewrite, content)


def _rest_of_cell(more: Iterator[str], line: int) -> str:
    parts, length = [], 0
    for text in more:
        parts.append(text)
        if '"' in text.replace('""', ""):
            return "".join(parts)
        if (length := length + len(text)) > LONGEST_ROW:
            break
    raise _broken_quote(line, "has a quote that is never closed")


def _broken_quote(line: int, fault: str) -> InvalidInputError:
    message = (
        f'The row that starts on line {line} {fault}. Close each quoted cell, and write a quote inside one as "". '
        "If the delimiter is another, set `delimiter`; if the line is a title, `skip_rows`."
    )
    return InvalidInputError("broken_quote", message, "file")
