"""Dates and times in the years 1 to 9999. Each parser gives null for a cell that it cannot read."""

from datetime import date, datetime

import polars as pl

from foldwise.tables.frame import blank_out

ZONE = r"(?:Z|[+-][0-9]{2}(?::?[0-9]{2})?)"
_DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO = rf"{_DAY}(?:[T ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:\.[0-9]+)?)?{ZONE}?)?$"

# Two-digit years from this one on are of the 1900s, as in POSIX.
PIVOT_YEAR = 69
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": "9"} | {
    spelt: str(number) for number, name in enumerate(_MONTHS.split(), start=1) for spelt in (name, name[:3])
}
_NAME = f"({'|'.join(_MONTH_NUMBERS)})[.]?"
_SHORT, _YEAR = "([0-9]{1,2})", "([0-9]{4}|[0-9]{2})"
_NTH = f"{_SHORT}(?:st|nd|rd|th|[.])?"
_WEEKDAY = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = rf"(?:t|,? +){_SHORT}:([0-9]{{2}})(:[0-9]{{2}}(?:\.[0-9]+)?)? ?([ap]m)? ?(?:utc|gmt|({ZONE}))?"
# Each with the order of its three parts, or None where `date_order` gives it.
_FORMS = {
    f"([0-9]{{4}})[-/.]{_SHORT}[-/.]{_SHORT}": "ymd",
    f"{_NTH}[-/ ]?{_NAME},?[-/ ]?{_YEAR}": "dmy",
    f"{_NAME}[- ]{_NTH},?[- ]{_YEAR}": "mdy",
    f"{_SHORT}[-/]{_SHORT}[-/]{_YEAR}": None,
    f"{_SHORT}[.] ?{_SHORT}[.] ?([0-9]{{4}})": None,
    # Not 1.2.10, which is a version.
    "([0-9]{2})[.]([0-9]{2})[.]([0-9]{2})": None,
}
WRITTEN = f"(?i)^{_WEEKDAY}(?:{'|'.join(_FORMS)})(?:{_CLOCK})?$"


def parse_iso(cells: pl.Series) -> pl.Series:
    """A time without a zone is taken for UTC."""
    cells = blank_out(cells, ~cells.str.contains(ISO))
    if (cells.str.len_bytes() == len("2025-03-31")).all():
        dates = cells.str.to_date("%Y-%m-%d", strict=False)
        return blank_out(dates, dates < date.min)
    cells = cells.str.replace(" ", "T", literal=True).str.strip_suffix("Z")
    times = cells.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    if times.null_count() > cells.null_count():
        full = (
            cells.str.replace(f"({_DAY})$", "${1}T00:00")
            .str.replace(r"(T[0-9]{2}:[0-9]{2})($|[+-])", "${1}:00${2}")
            .str.replace(r"(T[0-9:.]+)$", "${1}+00")
            .str.replace(r"([+-][0-9]{2})$", "${1}:00")
        )
        zoned = full.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%z", time_unit="us", time_zone="UTC", strict=False)
        times = zoned.dt.replace_time_zone(None)
    return blank_out(times, ~times.is_between(datetime.min, datetime.max))


def parse_written(cells: pl.Series, order: str) -> pl.Series:
    """`order` is that of day, month and year where the spelling does not tell it."""
    distinct = cells.drop_nulls().unique()
    cell = pl.first().str.to_lowercase()
    day = pl.coalesce(_iso_day(cell, form, fixed or order) for form, fixed in _FORMS.items())
    iso = pl.when(cell.str.contains(WRITTEN)).then(day + _iso_clock(cell))
    parsed = parse_iso(distinct.to_frame().lazy().select(iso).collect().to_series())
    return cells.replace_strict(distinct, parsed, default=None, return_dtype=parsed.dtype)


def _iso_day(cell: pl.Expr, form: str, order: str) -> pl.Expr:
    parts = cell.str.extract_groups(f"^{_WEEKDAY}{form}(?:[t, ]|$)").struct
    year, month, day = (parts.field(str(order.index(part) + 1)) for part in "ymd")
    century = pl.when(year.str.len_bytes() != 2).then(pl.lit("")).when(year < str(PIVOT_YEAR)).then(pl.lit("20"))
    full_year = century.otherwise(pl.lit("19")) + year
    return pl.concat_str(full_year, month.replace(_MONTH_NUMBERS).str.zfill(2), day.str.zfill(2), separator="-")


def _iso_clock(cell: pl.Expr) -> pl.Expr:
    parts = cell.str.extract_groups(f"(?i){_CLOCK}$").struct
    hours, minutes, seconds, half, zone = (parts.field(str(group)) for group in range(1, 6))
    hour = hours.cast(pl.Int32)
    # 13:00 PM has no hour, which leaves the whole cell unread.
    hour = pl.when(half.is_null()).then(hour).when(hour <= 12).then(hour % 12 + 12 * (half == "pm").cast(pl.Int32))
    rest = seconds.fill_null(":00") + zone.fill_null("").str.to_uppercase()
    clock = "T" + hour.cast(pl.String).str.zfill(2) + ":" + minutes + rest
    return pl.when(hours.is_null()).then(pl.lit("")).otherwise(clock)
