"""A sheet of a workbook as a raw table."""

import zipfile
import zlib
from pathlib import Path
from xml.etree import ElementTree

import fastexcel
import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ReadAs, ReadOptions
from foldwise.tables.column_doubts import LIKE_NUMBER
from foldwise.tables.column_types import without_markers
from foldwise.tables.formats import damaged
from foldwise.tables.grid import (
    is_empty_row,
    is_repeated_header,
    only_a_header,
    used_columns,
    warn_of_empty_rows,
    warn_of_repeated_headers,
)
from foldwise.tables.layout import SAMPLE_ROWS, Row, find_layout
from foldwise.tables.limits import Limits
from foldwise.tables.raw_table import RawColumn, RawTable, held
from foldwise.tables.writing import as_text
from foldwise.tables.xlsx_archive import check_archive, find_durations, warn_of_lost_cells
from foldwise.wording import quote, quote_all, suggest

_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, OSError),
    *(ElementTree.ParseError, fastexcel.FastExcelError),
)


def read_xlsx(path: Path, options: ReadOptions, limits: Limits) -> RawTable:
    try:
        check_archive(path, limits)
        return _read(path, options, limits)
    except BaseException as error:
        # A panic in Rust has a class that cannot be imported.
        if isinstance(error, _DAMAGE) or type(error).__name__ == "PanicException":
            raise damaged("xlsx", error) from None
        raise


def _read(path: Path, options: ReadOptions, limits: Limits) -> RawTable:
    workbook = fastexcel.read_excel(path.read_bytes())
    sheet, notices = _choose_sheet(workbook, options.sheet)
    limits.check_shape(0, sheet.width)
    cells, is_number = _cells(workbook, sheet)
    if durations := find_durations(path, sheet.name):
        cells = _with_durations(cells, _load(workbook, sheet.name, "duration").to_polars(), durations)
    lines = pl.int_range(1, len(cells) + 1, eager=True)
    is_filled = ~is_empty_row(cells) if cells.width else lines < 0
    sampled = (is_filled & (lines > (options.skip_rows or 0))).arg_true().head(SAMPLE_ROWS)
    layout = find_layout([Row(row + 1, list(cells.row(row))) for row in sampled], options, "row")
    first = layout.rows[0]
    is_body = lines >= first.line + layout.has_header
    kept = is_body & (is_filled | (cells.width == 1 and lines < lines.filter(is_filled)[-1]))
    repeated = is_repeated_header(cells.filter(kept), layout.repeatable_names, lines.filter(kept), "row")
    repeats = lines.filter(kept).filter(repeated)
    is_repeat = lines.is_in(repeats.implode())
    is_body, kept = is_body & ~is_repeat, kept & ~is_repeat
    notices += warn_of_repeated_headers(repeats, "row")
    if not kept.any():
        raise only_a_header()
    notices += layout.notices + warn_of_empty_rows(lines.filter(is_body & ~kept), lines.filter(kept)[-1], "row")
    notices += warn_of_lost_cells(path, sheet.name, first.line + layout.has_header)
    cells, is_number, lines = cells.filter(kept), is_number.filter(kept), lines.filter(kept)
    limits.check_shape(len(cells), cells.width)
    names = first.cells if layout.has_header else [""] * cells.width
    used = used_columns(names, lambda place: (cells[:, place] == "").all(), options)
    columns = [(names[place], _raw_column(cells[:, place], is_number[:, place], options)) for place in used]
    read_as = ReadAs(format="xlsx", sheet=sheet.name, header=layout.has_header, skip_rows=first.line - 1)
    return RawTable(columns, len(cells), lambda row: f"row {lines[row]}", read_as, notices)


def _load(workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, schema_sample_rows=None, dtypes=dtype)


def _choose_sheet(workbook: fastexcel.ExcelReader, asked: str | None) -> tuple[fastexcel.ExcelSheet, list[Notice]]:
    names = workbook.sheet_names
    if asked is not None:
        by_place = {str(place): name for place, name in enumerate(names, start=1)}
        if (name := asked if asked in names else by_place.get(asked)) is None:
            message = f"The workbook has no sheet {quote(asked)}. {suggest(asked, names)}"
            raise InvalidInputError("unknown_sheet", message, "sheet")
        return _load(workbook, name, "string"), []
    sheets = (_load(workbook, name, "string") for name in names)
    filled = [sheet for sheet in sheets if sheet.height and sheet.width and sheet.visible == "visible"]
    if not filled:
        message = f"No visible sheet has any rows. To read a hidden one, set `sheet` to one of {quote_all(names)}."
        raise InvalidInputError("empty_table", message, "file")
    chosen = next((sheet for sheet in filled if sheet.height > 1), filled[0])
    others = quote_all(sheet.name for sheet in filled if sheet is not chosen)
    message = f"The sheet {quote(chosen.name)} was read, and {others} left out. To read another, set `sheet`."
    return chosen, [Notice("sheets_ignored", message)] if others else []


def _cells(workbook: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Trimmed text, and which of it the sheet has as numbers.

    As strings, fastexcel rounds numbers to nine decimals. As floats it also parses text, and as booleans it does not.
    """
    floats, booleans = (_load(workbook, sheet.name, dtype).to_polars() for dtype in ("float", "boolean"))
    texts, flags = {}, {}
    for place, (text, number, truth) in enumerate(zip(sheet.to_polars(), floats, booleans, strict=True)):
        text = text.fill_null("")
        is_number = truth.is_not_null() & number.is_not_null() & ~text.is_in(["true", "false"])
        # A day has no time, and a time of day no date.
        text = text.str.replace(r"^1899-12-3[01] ([0-9:.]+)$|^([0-9-]{10}) 00:00:00$", "${1}${2}").str.strip_chars()
        texts[str(place)], flags[str(place)] = as_text(number).zip_with(is_number, text), is_number
    return pl.DataFrame(texts), pl.DataFrame(flags)


def _with_durations(cells: pl.DataFrame, spans: pl.DataFrame, durations: dict[int, set[int]]) -> pl.DataFrame:
    """As text, fastexcel gives a duration as a date in 1900; as a duration, it gives any date too."""
    texts = {}
    for text, span in zip(cells, spans, strict=True):
        milliseconds = span.dt.total_milliseconds()
        timed = milliseconds.is_not_null().arg_true()
        pairs = zip(timed, milliseconds.gather(timed), strict=True)
        found = {row: _clock(value) for row, value in pairs if value in durations.get(row, ())}
        texts[text.name] = text.scatter(list(found), list(found.values())) if found else text
    return pl.DataFrame(texts)


def _clock(milliseconds: int) -> str:
    minutes, rest = divmod(abs(milliseconds), 60_000)
    text = f"{'-' * (milliseconds < 0)}{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}"
    return text.removesuffix(".000")


def _raw_column(cells: pl.Series, is_number: pl.Series, options: ReadOptions) -> RawColumn:
    """A number of the sheet's own is never in doubt, whatever `decimal` says of those typed as text."""
    cells = cells.replace("", None)
    typed_in = without_markers(cells.filter(~is_number))
    if is_number.any() and not typed_in.str.contains("[0-9]").any():
        return held(cells, "plain")
    if options.decimal == ",":
        cells = cells.str.replace(".", ",", literal=True).zip_with(is_number, cells)
    elif typed_in.str.contains(LIKE_NUMBER).all():
        # With a fourth decimal, 1.234 cannot pass for a thousand.
        cells = cells.str.replace(r"^(-?[0-9]+\.[0-9]{3})$", "${1}0").zip_with(is_number, cells)
    return held(cells, "written")
