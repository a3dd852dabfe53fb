"""What CSV files and sheets share: a grid of text, padded with empty rows and columns."""

from collections.abc import Callable, Sequence

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadOptions
from foldwise.wording import count


def is_empty_row(cells: pl.DataFrame) -> pl.Series:
    """Of text in which nothing is null."""
    empty = cells.to_series().str.strip_chars() == ""
    if len(rows := empty.arg_true()):
        empty.scatter(rows, cells[rows].select(pl.all_horizontal(pl.all().str.strip_chars() == "")).to_series())
    return empty


def warn_of_empty_rows(lines: pl.Series, last_line: int, unit: str) -> list[Notice]:
    """Those below the table are only its margin."""
    if not len(lines := lines.filter(lines < last_line)):
        return []
    message = (
        f"Left out {count(len(lines), 'row')} in which every cell is empty, first in {unit} {lines[0]}. "
        "To keep such rows, upload Parquet or JSON."
    )
    return [Notice("rows_dropped", message)]


def used_columns(names: Sequence[str], is_empty: Callable[[int], bool], options: ReadOptions) -> range:
    """Without the nameless, empty columns at both sides. Where there are no names, a column's place is its name."""
    start, stop = 0, len(names)
    while stop > len(options.column_names) and not names[stop - 1] and is_empty(stop - 1):
        stop -= 1
    while any(names) and stop - start > len(options.column_names) and not names[start] and is_empty(start):
        start += 1
    return range(start, stop)


def only_a_header() -> InvalidInputError:
    message = (
        "The file has one row, which was taken for names. Add rows below it, or set `header` to false. "
        "With curl, send a file by `--data-binary`, since `-d` strips its line ends."
    )
    return InvalidInputError("empty_table", message, "file")
