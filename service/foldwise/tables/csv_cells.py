"""Splits a CSV file into cells, and refuses one whose shape is in doubt."""

import codecs
import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from foldwise.errors import InvalidInputError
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


def detect_encoding(head: bytes) -> str:
    return next((name for mark, name in _BYTE_ORDER_MARKS.items() if head.startswith(mark)), "utf-8")


def read_lines(path: Path, encoding: str, skip: int) -> Iterator[str]:
    try:
        # Undecodable bytes get through as surrogates, so that the line that has them can be named.
        with path.open(encoding=encoding, errors="surrogateescape", newline="") as file:
            for number, line in enumerate(file, start=1):
                if "\0" in line or not (line.isascii() or _is_text(line)):
                    raise _undecodable(f"Line {number}", encoding)
                if number > skip:
                    yield line.removeprefix("\ufeff") if number == 1 else line
    except UnicodeError:
        raise _undecodable("The file", encoding) from None
    except LookupError:
        message = f"There is no text encoding {quote(encoding)}. Use a name such as `utf-8` or `cp1252`."
        raise InvalidInputError("unknown_encoding", message, "encoding") from None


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
    likeliest = max(usual, key=lambda delimiter: (widths[delimiter][0], usual[delimiter]), default=",")
    return [*even, *fitting, likeliest][0]


def _widths(sample: list[str], delimiter: str) -> list[int]:
    try:
        return [len(row) for row in csv.reader(sample, delimiter=delimiter)]
    except csv.Error:
        return []


def split_cells(lines: Iterable[str], delimiter: str, skipped: int) -> list[pl.Series]:
    """Columns of trimmed text, header included, with null for an empty cell."""
    rows = _rows(lines, delimiter, skipped)
    first = next(rows, None)
    if first is None:
        return []
    columns = [pl.Series([cell], dtype=pl.String) for cell in first]
    while chunk := list(islice(rows, max(1, _CHUNK_CELLS // len(first)))):
        for column, cells in zip(columns, zip(*chunk, strict=True), strict=True):
            column.append(pl.Series(cells, dtype=pl.String))
    return [column.rechunk().str.strip_chars().replace("", None) for column in columns]


def _rows(lines: Iterable[str], delimiter: str, skipped: int) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
    width, first_line, line = 0, 0, skipped + 1
    try:
        for row in reader:
            if len(row) > 1 or (row and (width == 1 or row[0].strip())):
                width, first_line = width or len(row), first_line or line
                if len(row) != width:
                    raise InvalidInputError(
                        "ragged_row",
                        f"Line {line} has {count(len(row), 'cell')} where line {first_line} has {width}. Give "
                        f"every row the same number, and quote cells that hold {quote(delimiter)}. If titles "
                        "come before the header, set `skip_rows`; if the delimiter is another, `delimiter`.",
                        "file",
                    )
                yield row
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise InvalidInputError(
            "broken_quote",
            f"The row that starts on line {line} cannot be read ({error}). Close each quoted cell, and "
            'write a quote inside one as "".',
            "file",
        ) from None
