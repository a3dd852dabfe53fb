"""Splits a CSV file into cells, and refuses one whose shape is in doubt."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import and_
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import count, quote, quote_all

DELIMITERS = (",", ";", "\t", "|")
_CHUNK_CELLS = 500_000
_SAMPLE_LINES = 200
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}

csv.field_size_limit(2**24)


@dataclass(frozen=True, eq=False)
class Grid:
    """Columns of trimmed text, header included, with null for an empty cell; and the line that each row starts on."""

    columns: list[pl.Series]
    lines: pl.Series
    notices: list[Notice]


def choose_encoding(head: bytes, asked: str | None) -> str:
    marked = next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), None)
    if asked is None:
        return marked or "utf-8"
    try:
        # Only encoding a text tells a text encoding from a codec such as `hex`.
        "a".encode(asked)
    except (LookupError, UnicodeError):
        message = f"There is no text encoding {quote(asked)}. Use a name such as `utf-8` or `cp1252`."
        raise InvalidInputError("unknown_encoding", message, "encoding") from None
    if marked and not codecs.lookup(asked).name.startswith(marked):
        message = f"The file's byte-order mark says that it is {marked}, not {quote(asked)}. Leave `encoding` out."
        raise InvalidInputError("invalid_option", message, "encoding")
    return asked


def read_lines(path: Path, encoding: str, skip: int) -> Iterator[str]:
    try:
        # Undecodable bytes get through as surrogates, so that the line that has them can be named.
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            for number, line in enumerate(file, start=1):
                if not (line.isascii() or _is_text(line)):
                    raise _undecodable(f"Line {number}", encoding)
                if "\0" in line:
                    message = (
                        f"Line {number} has a NUL character, which text does not. Remove it or, if the file is "
                        "UTF-16 without a byte-order mark, set `encoding` to `utf-16-le`."
                    )
                    raise InvalidInputError("unreadable_file", message, "file")
                if number > skip:
                    yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _undecodable("The file", encoding) from None


def _is_text(line: str) -> bool:
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True


def _undecodable(what: str, encoding: str) -> InvalidInputError:
    return InvalidInputError(
        "unreadable_file",
        f"{what} is not {encoding} text. Upload CSV or Parquet; for a CSV file in another encoding, "
        "set `encoding`, such as `cp1252` for one saved on Windows.",
        "encoding",
    )


def detect_delimiter(lines: Iterable[str]) -> str:
    """The one that splits most rows into the same several cells, and at best the first row too."""
    sample = [line for line in islice(lines, _SAMPLE_LINES) if line.strip()]
    widths = {delimiter: _widths(sample, delimiter) for delimiter in DELIMITERS}
    usual = {delimiter: Counter(found).most_common(1)[0][0] for delimiter, found in widths.items() if found}
    fitting = [delimiter for delimiter, width in usual.items() if width > 1 and widths[delimiter][0] == width]
    even = [delimiter for delimiter in fitting if len(set(widths[delimiter])) == 1]
    if len(even) > 1:
        raise InvalidInputError(
            "ambiguous_delimiter",
            f"The file splits evenly at each of {quote_all(even)}. Set `delimiter` to the right one.",
            "delimiter",
        )
    # Failing that, the first row is the odd one, such as a title, and splitting will say so.
    likeliest = max(usual, key=lambda delimiter: (usual[delimiter], widths[delimiter][0]), default=",")
    return [*even, *fitting, likeliest][0]


def _widths(sample: list[str], delimiter: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(sample, delimiter=delimiter)]
    except csv.Error:
        return []


def split_cells(lines: Iterable[str], delimiter: str, skipped: int) -> Grid:
    starts: list[int] = []
    gaps: list[int] = []
    rows = _even_rows(_rows(lines, delimiter, skipped), delimiter, starts, gaps)
    columns = [pl.Series([cell], dtype=pl.String) for cell in next(rows, ())]
    while columns and (chunk := list(islice(rows, max(1, _CHUNK_CELLS // len(columns))))):
        for column, cells in zip(columns, zip(*chunk, strict=True), strict=True):
            column.append(pl.Series(cells, dtype=pl.String))
    columns = [column.rechunk().str.strip_chars().replace("", None) for column in columns]
    grid = Grid(columns, pl.Series(starts, dtype=pl.Int64), [])
    if gaps:
        message = (
            f"The file has one column, so {count(len(gaps), 'blank line')} became missing cells, first line "
            f"{gaps[0]}. If they are not rows, remove them."
        )
        grid.notices.append(Notice("read_as_missing", message))
    return _without_padding(grid) if len(columns) > 1 else grid


def _without_padding(grid: Grid) -> Grid:
    """Spreadsheets save empty rows, and empty columns at the right, as bare delimiters."""
    empty = reduce(and_, (column.is_null() for column in grid.columns))
    width = max((place for place, column in enumerate(grid.columns, start=1) if column.count()), default=0)
    if not empty.any():
        return Grid(grid.columns[:width], grid.lines, [])
    dropped = grid.lines.filter(empty)
    message = (
        f"Left out {count(len(dropped), 'row')} in which every cell is empty, first in line {dropped[0]}. "
        "To keep such rows, upload Parquet."
    )
    columns = [column.filter(~empty) for column in grid.columns[:width]]
    return Grid(columns, grid.lines.filter(~empty), [Notice("rows_dropped", message)])


def _even_rows(
    rows: Iterable[tuple[int, list[str]]], delimiter: str, starts: list[int], gaps: list[int]
) -> Iterator[list[str]]:
    """Notes each row's line in `starts`. A blank line amid a lone column is an empty cell, noted in `gaps` too."""
    width = 0
    blanks: list[int] = []
    for line, row in rows:
        if not row:
            if width == 1:
                blanks.append(line)
            continue
        width = width or len(row)
        if len(row) != width:
            raise InvalidInputError(
                "ragged_row",
                f"Line {line} has {count(len(row), 'cell')} where line {starts[0]} has {width}. Give every row the "
                f"same number, and quote cells that hold {quote(delimiter)}. If titles come before the header, "
                "set `skip_rows`; if the delimiter is another, `delimiter`.",
                "file",
            )
        if blanks:
            starts += blanks
            gaps += blanks
            yield from ([""] for _ in blanks)
            blanks = []
        starts.append(line)
        yield row


def _rows(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """Each with the line that it starts on. A blank line has no cells, where `""` has one."""
    text, line = "", skipped + 1
    remembering = (text := each for each in lines)
    reader = csv.reader(remembering, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
    try:
        for row in reader:
            yield line, row if len(row) > 1 or text.strip() else []
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            "broken_quote",
            f"The row that starts on line {line} cannot be read ({error}). Close each quoted cell, and "
            'write a quote inside one as "".',
            "file",
        ) from None
