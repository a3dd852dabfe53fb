"""Numbers as programs and as people write them. Each parser gives null for a cell that it cannot read."""

from decimal import Decimal

import polars as pl

from foldwise.tables.frame import blank_out

NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
WHOLE = r"^[+-]?[0-9]+$"
CURRENCY = "(?:US|R|A|C|NZ|HK)?[$]|[€£¥₹₩₽₺₪₫₴₦฿]|USD|EUR|GBP|CHF|JPY|zł|Kč|kr"
# From here on, a double may not keep a whole number's digits.
LONG = 1e15

_SPACE = "[ \u00a0\u202f\u2009]"
_SIGN = "[-+\u2212]"
_LONG_WHOLE = r"^[+-]?[0-9]{16,}(\.0*)?$"


def written_pattern(decimal: str) -> str:
    """With thousands marks, a currency or percent sign, and an accountant's brackets."""
    other = "," if decimal == "." else "[.]"
    grouped = [f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (other, _SPACE, "['\u2019]")]
    lakhs = ["[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if decimal == "." else []
    fraction = f"[{decimal}][0-9]+"
    amount = f"(?:(?:{'|'.join([*grouped, *lakhs, '[0-9]+'])})(?:{fraction})?|{fraction})"
    before, after = f"(?:{CURRENCY}){_SPACE}*", f"{_SPACE}*(?:{CURRENCY}|%)"
    forms = [
        f"{_SIGN}?(?:[0-9]+(?:[{decimal}][0-9]*)?|{fraction})(?:[eE][+-]?[0-9]+)?",
        f"{_SIGN}?(?:{before}{amount}|{amount}(?:{after})?)",
        f"{before}(?:{_SIGN}{amount}|[(]{amount}[)])",
        f"[(](?:{before}{amount}|{amount}(?:{after})?)[)]",
    ]
    return f"^(?:{'|'.join(forms)})$"


def parse_whole(cells: pl.Series) -> pl.Series:
    return cells.cast(pl.Int64, strict=False)


def parse_plain(cells: pl.Series) -> pl.Series:
    numbers = cells.cast(pl.Float64, strict=False)
    return blank_out(numbers, ~numbers.is_finite())


def parse_written(cells: pl.Series, decimal: str) -> pl.Series:
    numbers = parse_plain(cells if decimal == "." else _with_points(cells))
    if numbers.null_count() == cells.null_count():
        return numbers
    if not cells.filter(numbers.is_null()).str.contains("[0-9]").any():
        return numbers
    cells = _in_one_unit(blank_out(cells, ~cells.str.contains(written_pattern(decimal))))
    numerals = (
        cells.str.replace_all(f"{CURRENCY}|[^-+(\u22120-9eE%{decimal}]", "")
        .str.replace_many(["(", "\u2212", ",", "%"], ["-", "-", ".", "e-2"])
        .alias("")
    )
    whole = parse_whole(numerals)
    return whole if whole.null_count() == numerals.null_count() else parse_plain(numerals)


def _with_points(cells: pl.Series) -> pl.Series:
    """A dot spoils its cell, so that it is not taken for the decimal mark."""
    return cells.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)


def _in_one_unit(cells: pl.Series) -> pl.Series:
    """Dollars among euros, or 5 among percentages, are not numbers on one scale. Nor are (1), (2), (3) debts."""
    if cells.str.starts_with("(").all() and not cells.str.contains(f"{CURRENCY}|[.,]").any():
        return cells.clear(len(cells))
    percent = cells.str.contains("%", literal=True)
    if percent.any():
        odd = ~percent if 2 * percent.sum() >= percent.count() else percent
        cells = blank_out(cells, odd & cells.str.contains("[1-9]"))
    currencies = cells.str.extract(f"({CURRENCY})")
    return blank_out(cells, currencies != currencies.drop_nulls().mode().min()) if currencies.count() else cells


def is_padded(cells: pl.Expr) -> pl.Expr:
    """With a zero before a digit. `:` sorts next after `9`, and comparing is much quicker than a pattern."""
    unsigned, negative, positive = ((cells >= f"{sign}00") & (cells < f"{sign}0:") for sign in ("", "-", "+"))
    return unsigned | negative | positive


def find_identifier(cells: pl.Series) -> str | None:
    """The first of these numerals whose digits a number would not keep: `007`, or too long a whole number."""
    if len(padded := cells.filter(cells.str.contains("^[+-]?0[0-9]"))):
        return str(padded[0])
    long = cells.filter(cells.str.len_bytes() >= 16)
    if not len(long := long.filter(long.str.contains(_LONG_WHOLE))):
        return None
    if not cells.str.contains("[0-9][^0-9]|[.,][0-9]").any():
        return next(iter(long.filter(parse_whole(long).is_null())), None)
    return next((cell for cell in long if Decimal(cell) != Decimal(float(cell))), None)
