"""Signs that a well-formed CSV file is not the plain table that it was read as."""

import math

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.tables.column_types import infer_type, without_markers
from foldwise.tables.frame import Frame, Place, height
from foldwise.wording import quote, quote_all

_SUMMARY_WORD = r"(?i)^((grand |sub)?totals?|sum|mean|average):?$"
_GROUPED_THOUSANDS = r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$"


def doubt_header(header: list[str | None], frame: Frame) -> list[Notice]:
    """A first row of data taken for names would be a row lost in silence, and a title would add one."""
    text = {name: column for name, column in frame.items() if column.dtype == pl.String}
    names_are_values = [_is_value(name) for name in frame if name not in text]
    names_recur = [(column == name).any() for name, column in text.items()]
    row = f"The first row ({quote_all((name or '' for name in header), 4)})"
    advice = "Set `header` to true if it names the columns, or to false if it is data; if it is a title, `skip_rows`."
    if all(names_are_values) and all(names_recur):
        raise InvalidInputError("ambiguous_header", f"{row} looks like the rows below it. {advice}", "header")
    # pandas and R leave the first column, of row names, unnamed.
    if 2 * sum(names_are_values) > len(names_are_values) or any(names_recur) or None in header[1:]:
        return [Notice("doubtful_header", f"{row} was taken for names. {advice}")]
    return []


def _is_value(name: str) -> bool:
    cell = pl.Series([name])
    return infer_type(cell).dtype != pl.String or without_markers(cell).has_nulls()


def doubt_delimiter(cells: Frame) -> list[Notice]:
    (name, column), *others = cells.items()
    words = len(name.split())
    if others or words == 1 or not column.count() or not (column.str.count_matches(r"\S+") == words).all():
        return []
    message = f"The file was read as one column, {quote(name)}. If spaces part its columns, set `delimiter` to a space."
    return [Notice("doubtful_delimiter", message)]


def doubt_decimal_points(cells: Frame, frame: Frame) -> list[Notice]:
    """For files with semicolons, which come from where 1.234 is a thousand and more."""
    dotted = {
        name: cells[name].filter(cells[name].str.contains(".", literal=True) & column.is_not_null())
        for name, column in frame.items()
        if column.dtype == pl.Float64
    }
    examples = [f"{quote(found[0])} in column {quote(name)}" for name, found in dotted.items() if len(found)]
    if not examples or not all(found.str.contains(_GROUPED_THOUSANDS).all() for found in dotted.values()):
        return []
    message = (
        f"The dot of {examples[0]} was read as a decimal point. If it marks thousands, save the file without such "
        "marks; if not, say so with `column_types`."
    )
    return [Notice("doubtful_decimal_point", message)]


def doubt_last_row(frame: Frame, place: Place) -> list[Notice]:
    columns = frame.values()
    labelled = any(_only_last(c.str.contains(_SUMMARY_WORD)) for c in columns if c.dtype == pl.String)
    has_gap = any(_only_last(column.is_null()) for column in columns)
    if height(frame) < 3 or not (labelled or (has_gap and any(map(_ends_in_its_sum, columns)))):
        return []
    message = f"The last row, in {place(height(frame) - 1)}, looks like totals but was read as data. If so, remove it."
    return [Notice("doubtful_row", message)]


def _only_last(flags: pl.Series) -> bool:
    return bool(flags[-1]) and flags.sum() == 1


def _ends_in_its_sum(column: pl.Series) -> bool:
    if not column.dtype.is_numeric() or not column[-1]:
        return False
    above = column.head(-1).cast(pl.Float64)
    return (above != 0).sum() > 1 and math.isclose(above.sum(), column[-1], rel_tol=1e-6)


def doubt_quotes(cells: Frame, delimiter: str, place: Place) -> list[Notice]:
    """Two stray quotes in a column make one valid cell of all the rows between them."""
    for name, column in cells.items() if len(cells) > 1 else ():
        rows = column.str.contains(r"[\r\n]").arg_true()
        long = column.gather(rows)
        delimiters = long.str.count_matches(delimiter, literal=True)
        if len(rows) and (delimiters == long.str.count_matches(r"\r\n?|\n") * (len(cells) - 1)).all():
            message = (
                f"The quoted cell of column {quote(name)} that starts in {place(rows[0])} runs over lines that look "
                'like rows. If they are, write each stray quote as "" inside a quoted cell.'
            )
            return [Notice("doubtful_row", message)]
    return []
