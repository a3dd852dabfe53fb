"""Signs that some rows of a well-formed sheet or CSV file are not data."""

import math
import re

import polars as pl

from foldwise.errors import Notice
from foldwise.tables.frame import Frame, Place, height
from foldwise.tables.numbers import NUMBER
from foldwise.wording import quote

_SUMMARY_WORD = r"(?i)^((grand |sub)?totals?|sum|mean|average):?$"
_SEPARATORS = {"commas": ",", "semicolons": ";", "tabs": "\t", "bars": "[|]", "colons": ":"}
_SAMPLE_CELLS = 1000


def doubt_rows(frame: Frame, delimiter: str | None, width: int, place: Place) -> list[Notice]:
    """`width` is that of the file, of which the table may have only some columns."""
    doubts = [
        _units_row(frame, place) if len(frame) == width else None,
        _totals_row(frame, place) or _footnote(frame, place),
        _swallowed_rows(frame, delimiter, width, place) if delimiter else None,
    ]
    return [Notice("doubtful_row", message) for message in doubts if message]


def doubt_delimiter(frame: Frame, is_sheet: bool) -> list[Notice]:
    (name, column), *others = frame.items()
    if others or column.dtype != pl.String or not column.count():
        return []
    cells = column.drop_nulls().head(_SAMPLE_CELLS)
    for what, pattern in _SEPARATORS.items():
        if (marks := len(re.findall(pattern, name))) and (cells.str.count_matches(pattern) == marks).all():
            return [_warn_of_one_column(name, what, None if is_sheet else "`delimiter`")]
    setting = None if is_sheet else "`delimiter` to `whitespace`"
    return [_warn_of_one_column(name, "spaces", setting)] if _is_spaced(name, cells) else []


def _is_spaced(name: str, cells: pl.Series) -> bool:
    """As many words in each row as in the name; or, with no such name, several numbers among them."""
    words = cells.filter(~cells.str.starts_with("#")).str.extract_all(r'"[^"]*"|\S+')
    if words.list.len().n_unique() != 1 or (width := len(words[0])) == 1:
        return False
    n_numbers = words.list.eval(pl.element().str.contains(NUMBER)).list.sum().median()
    has_fraction = cells.str.contains(r"\s-?[0-9]+\.[0-9]+(e[-+][0-9]+)?$").all()
    return len(name.removeprefix("# ").split()) == width or n_numbers not in (0, 1) or bool(has_fraction)


def _warn_of_one_column(name: str, what: str, setting: str | None) -> Notice:
    advice = f"; or, where the rows are not quoted, set {setting}" if setting else ""
    message = (
        f"The file was read as one column, {quote(name)}, though {what} split every row alike. If they part "
        f"its columns, save it with a cell for each{advice}."
    )
    return Notice("doubtful_delimiter", message)


def _units_row(frame: Frame, place: Place) -> str | None:
    if len(frame) == 1 or any(column[0] is not None for column in frame.values()):
        return None
    return f"The first row, in {place(0)}, has no values but was read as data. If it is a rule or units, remove it."


def _totals_row(frame: Frame, place: Place) -> str | None:
    if height(frame) < 3:
        return None
    columns = frame.values()
    labelled = any(map(_ends_in_a_summary_word, columns))
    has_gap = any(column[-1] is None and column.null_count() == 1 for column in columns)
    if not (labelled or (has_gap and any(map(_ends_in_its_sum, columns)))):
        return None
    return f"The last row, in {place(height(frame) - 1)}, looks like totals but was read as data. If so, remove it."


def _ends_in_a_summary_word(column: pl.Series) -> bool:
    last = column[-1]
    return isinstance(last, str) and bool(re.match(_SUMMARY_WORD, last)) and (column == last).sum() == 1


def _ends_in_its_sum(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or not column[-1]:
        return False
    above = column.head(-1).cast(pl.Float64)
    # Row numbers 1, 2, 3 end in their sum by chance.
    is_counting = (column.cast(pl.Float64).diff() == 1).all()
    return not is_counting and (above != 0).sum() > 1 and math.isclose(above.sum(), column[-1], rel_tol=1e-6)


def _footnote(frame: Frame, place: Place) -> str | None:
    filled = [column for column in frame.values() if column[-1] is not None]
    if len(frame) < 3 or len(filled) != 1 or filled[0].dtype != pl.String or (filled[0] == filled[0][-1]).sum() > 1:
        return None
    return (
        f"The last row, in {place(height(frame) - 1)}, holds only {quote(filled[0][-1])} but was read as data. "
        "If it is a note, remove it."
    )


def _swallowed_rows(frame: Frame, delimiter: str, width: int, place: Place) -> str | None:
    """Two stray quotes in a column make one valid cell of all the rows between them."""
    for name, column in frame.items():
        if column.dtype != pl.String or width == 1 or not len(rows := column.str.contains(r"[\r\n]").arg_true()):
            continue
        long = column.gather(rows)
        delimiters = long.str.count_matches(delimiter, literal=True)
        if len(rows := rows.filter(delimiters == long.str.count_matches(r"\r\n?|\n") * (width - 1))):
            return (
                f"The quoted cell of column {quote(name)} that starts in {place(rows[0])} runs over lines that look "
                'like rows. If they are, write each stray quote as "" inside a quoted cell.'
            )
    return None
