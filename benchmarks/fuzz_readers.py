"""Fuzzes the CSV splitter against Python's `csv`, and the number and date readers against exact arithmetic.

    .venv/bin/pip install atheris
    .venv/bin/python -m benchmarks.fuzz_readers csv|numbers|dates [--seconds 600]

A disagreement does not stop the run. The first few of each kind are printed, and the counts come at the end.
"""

import argparse
import csv
import io
import os
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from fractions import Fraction

import atheris
import polars as pl

with atheris.instrument_imports(include=["foldwise.tables"]):
    from foldwise.errors import InvalidInputError
    from foldwise.schemas.datasets import ReadOptions
    from foldwise.tables import dates, numbers
    from foldwise.tables.csv_blocks import split_regular
    from foldwise.tables.csv_columns import PackedColumns
    from foldwise.tables.csv_rows import Splitter, double_escaped_quotes

SHOWN = 6
CSV_PIECES = [*'a1 \t""",,;\n\n\ré#\\\x0b\x1c\x85\u2028\ufeff', "\r\n", '""', '","']
NUMBER_PIECES = [*"0011259..,,-+\u2212eE%()$€ '\u00a0_x\u0663", "000", "123", "999999999", "EUR", "e-32", "e30", "inf"]
MONTHS = [date(2000, month, 1).strftime("%B") for month in range(1, 13)]
DAY_FORMS = [
    ("dmy", "{y:04}-{m:02}-{d:02}"),
    ("dmy", "{y:04}/{m}/{d}"),
    ("dmy", "{d}/{m}/{y:04}"),
    ("dmy", "{d:02}.{m:02}.{y:04}"),
    ("mdy", "{m}-{d}-{y:04}"),
    ("mdy", "{d} {name:.3} {y:04}"),
    ("dmy", "{name} {d}th, {y:04}"),
    ("dmy", "Mon, {d:02}-{name:.3}-{y:04}"),
]
counts = Counter()


def compare(kind, given, ours, expected):
    counts["compared"] += 1
    if ours != expected:
        counts[kind] += 1
        if counts[kind] <= SHOWN:
            print(f"{kind}: {given!r} gave {ours!r}, not {expected!r}", flush=True)


def spell(data, pieces):
    return "".join(pieces[byte % len(pieces)] for byte in data)


def split_rows(text, delimiter):
    lines, splitter = io.StringIO(text, newline=""), Splitter(delimiter)
    with suppress(InvalidInputError):
        return [cells for line in lines if (cells := splitter.split(line, lines, 1))]


def python_rows(text, delimiter, **dialect):
    with suppress(csv.Error):
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True, **dialect))


def trimmed(rows):
    return rows and [[cell.strip() for cell in row] for row in rows if len(row) > 1 or "".join(row).strip()]


def fuzz_csv(data):
    delimiter, text = ",;\t"[len(data) % 3], spell(data, CSV_PIECES) + "\n"
    ours = split_rows(text, delimiter)
    # We allow spaces outside a cell's quotes, where Python takes the quotes for text or refuses them.
    if not re.search(r'[ \t]"|"[ \t]'.replace(r"\t", "" if delimiter == "\t" else r"\t"), text):
        compare("rows", text, trimmed(ours), trimmed(python_rows(text, delimiter)))
    width = len(ours[0]) if ours else 2
    if width > 1 and (block := split_regular(text.encode(), 0, 1, delimiter, width)):
        taken = text.encode()[: block.next_offset].decode()
        compare("block", taken, list(map(list, block.cells.rows())), python_rows(taken, delimiter))
    cells = [spell(part, CSV_PIECES) for part in data.split(b"\0")] + ["z"]
    csv.writer(written := io.StringIO(), delimiter=delimiter, quoting=len(data) % 2).writerow(cells)
    compare("written", written.getvalue(), trimmed(split_rows(written.getvalue(), delimiter)), trimmed([cells]))
    escaping = {"delimiter": delimiter, "quoting": csv.QUOTE_ALL, "doublequote": False, "escapechar": "\\"}
    csv.writer(written := io.StringIO(), **escaping).writerow(cells)
    doubled = double_escaped_quotes(written.getvalue().encode()).decode()
    compare("escaped", written.getvalue(), split_rows(doubled, delimiter), [cells])
    fuzz_whitespace(text)


def fuzz_whitespace(text):
    ours = split_rows(text, "whitespace")
    # Python knows runs of spaces, but no tabs among them, no comments and no spaces at a line's end.
    if not re.search(r"\t|# | [\r\n]", text):
        compare("spaced rows", text, trimmed(ours), trimmed(python_rows(text, " ", skipinitialspace=True)))
    width = len(ours[0]) if ours else 2
    if width > 1 and (block := split_regular(text.encode(), 0, 1, "whitespace", width)):
        taken = text.encode()[: block.next_offset].decode()
        compare("spaced block", taken, list(map(list, block.cells.rows())), split_rows(taken, "whitespace"))


@atheris.instrument_func
def exact_number(cell, decimal):
    """What a person would take the cell for, by Python's fractions. None if it is no number."""
    scale = Fraction(1, 100) if "%" in cell else 1
    text = re.sub("EUR|[$€%]", "", cell).strip().replace("\u2212", "-")
    if text.startswith("(") and text.endswith(")"):
        text, scale = text[1:-1].strip(), -scale
    if not (found := re.fullmatch(rf"([-+]?)\s*([^eE{decimal}]*)(?:[{decimal}]([0-9]*))?(?:[eE]([-+]?[0-9]+))?", text)):
        return None
    sign, whole, fraction, exponent = found.groups("")
    first, *groups = re.split("[.,' \u00a0]", whole)
    digits = "".join([first, *groups, fraction])
    is_grouped = not groups or (0 < len(first) <= 3 and len(groups[-1]) == 3 and {*map(len, groups)} <= {2, 3})
    if not (is_grouped and digits.isascii() and digits.isdigit()):
        return None
    return int(sign + digits) * scale * Fraction(10) ** max(-2000, min(2000, int(exponent or 0) - len(fraction)))


def compare_numbers(kind, cells, parsed, decimal):
    for cell, ours in zip(cells, parsed, strict=True):
        exact = exact_number(cell, decimal)
        if exact is not None and abs(exact) > sys.float_info.max:
            exact = None
        expected = exact if exact is None or isinstance(ours, int) else float(exact)
        # Other forms may stay unread, since a column of them is text and gets a warning.
        if ours is not None or (kind == "written" and re.match(numbers.NUMBER.replace(r"\.", f"[{decimal}]"), cell)):
            compare(
                kind if ours is not None or "%" not in "".join(cells) else "among percentages", cell, ours, expected
            )


def fuzz_numbers(data):
    decimal = ".,"[len(data) % 2]
    cells = [cell for start in range(0, len(data), 9) if (cell := number_cell(data[start : start + 9]))]
    for alike in ([cell for cell in cells if "%" in cell], [cell for cell in cells if "%" not in cell]):
        if alike:
            compare_numbers("written", alike, numbers.parse_written(pl.Series(alike), decimal), decimal)
    if cells:
        # A large file's later blocks are parsed by what its first cells looked like.
        block = pl.DataFrame({str(place): [cell] for place, cell in enumerate(cells)})
        first = pl.DataFrame({name: [f"0{decimal}5" if len(data) % 3 else "1"] for name in block.columns})
        packed = PackedColumns(len(cells), ReadOptions(decimal=decimal), lambda: [first, block])
        packed.add(first)
        packed.add(block)
        packed.keep_text([])
        taken = [packed.take(place) for place in range(len(cells))]
        compare_numbers("block", cells, [None if isinstance(t, pl.Series) else t.first[1] for t in taken], decimal)


def number_cell(data):
    return spell(data[1 : 2 + data[0] % 8], NUMBER_PIECES).strip()


@atheris.instrument_func
def date_cell(data):
    """A spelling of parts that may lie outside their ranges, and the moment that they make."""
    form, century, year, month, day, hour, minute, second, fraction, zone, clock = data
    order, text = DAY_FORMS[form % len(DAY_FORMS)]
    year, month, day = century % 100 * 100 + year % 100, month % 14, day % 33
    hour, minute, second = hour % 26, minute % 62, second % 62 * (clock % 5 > 1)
    if "name" in text:
        month = month % 12 + 1
    text = text.format(y=year, m=month, d=day, name=MONTHS[(month - 1) % 12])
    if clock % 5 == 0:
        with suppress(ValueError):
            return order, text, datetime(year, month, day)
        return order, text, None
    digits = str(fraction**5)[: fraction % 12 + 1] * (clock % 5 == 3)
    text += f" {hour:02}:{minute:02}" + f":{second:02}" * (clock % 5 > 1) + f".{digits}" * bool(digits)
    if clock % 5 == 4:
        text += " PM" if clock % 2 else " am"
        hour = hour % 12 + 12 * (clock % 2) if hour <= 12 else 99
    sign, hours, minutes = (-1) ** zone, zone // 8 % 26 * (zone % 8 > 1), fraction % 5 * 15 * (zone % 8 > 3)
    offset = f"{'+' if sign > 0 else '-'}{hours:02}"
    text += ["", "Z", offset, offset, *[f"{offset}:{minutes:02}"] * 2, *[f"{offset}{minutes:02}"] * 2][zone % 8]
    with suppress(ValueError, OverflowError):
        # A leap second is the first of the next minute, as in POSIX.
        leap = int(second == 60)
        moment = datetime(year, month, day, hour, minute, second - leap, int(digits[:6].ljust(6, "0")))
        if hours < 24 and minutes < 60:
            return order, text, moment + timedelta(seconds=leap) - sign * timedelta(hours=hours, minutes=minutes)
    return order, text, None


def moments(parsed):
    return parsed.cast(pl.Datetime("us")).to_list()


def python_moment(cell):
    with suppress(ValueError, OverflowError):
        plain, leap = re.subn(r"(?<=[T ]\d\d:\d\d:)60", "59", cell)
        moment = datetime.fromisoformat(plain) + timedelta(seconds=leap)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def fuzz_dates(data):
    made = [date_cell(data[start : start + 11]) for start in range(0, len(data) - 10, 11)]
    order = ("dmy", "mdy")[len(data) % 2]
    if cases := [(text, moment) for its_order, text, moment in made if its_order == order]:
        parsed = dates.parse_written(pl.Series([text for text, _ in cases]), order)
        for (text, moment), ours in zip(cases, moments(parsed), strict=True):
            compare("written" if moment else "impossible", text, ours, moment)
    if iso := [text for _, text, _ in made if re.match(r"\d{4}-", text)]:
        place = data[0] % len(iso[0])
        iso.append(iso[0][:place] + spell(data[1:2], "0169-:T .Z+") + iso[0][place + 1 :])
        for text, ours in zip(iso, moments(dates.parse_iso(pl.Series(iso))), strict=True):
            if ours is not None:
                compare("iso", text, ours, python_moment(text))


TARGETS = {"csv": (fuzz_csv, 48), "numbers": (fuzz_numbers, 900), "dates": (fuzz_dates, 2200)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=600)
    arguments = parser.parse_args()
    (fuzz, longest), deadline = TARGETS[arguments.target], time.monotonic() + arguments.seconds

    def run(data):
        counts["inputs"] += 1
        try:
            fuzz(data)
        except (Exception, pl.exceptions.PanicException) as error:
            compare("crash", data, error, None)
        # libFuzzer's own time limit would end the process before the counts are printed.
        if time.monotonic() > deadline:
            print(dict(counts), f"in {time.process_time():.0f} CPU seconds", flush=True)
            os._exit(int(bool(counts.keys() - {"inputs", "compared"})))

    atheris.Setup([sys.argv[0], f"-max_len={longest}", "-len_control=0", "-verbosity=0"], run)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
