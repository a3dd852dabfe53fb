"""Random tables in random dialects, written by Python's `csv` module."""

import csv
import gzip
import io
import random
from datetime import date, timedelta

import pytest

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables import csv_body, csv_columns
from tests.support.tables import cells, read

DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y"]


def random_column(draw, height, decimal, date_format):
    """Its values, and how a person would write them."""
    marks = str.maketrans({".": decimal, ",": draw.choice(["", " ", "." if decimal == "," else ","])})
    digits = draw.randint(1, 4)
    make, spell = draw.choice(
        [
            (lambda: draw.randint(-(10**digits), 10**7), lambda n: f"{n:,}".translate(marks)),
            (lambda: round(draw.uniform(-5, 10**digits), digits), lambda n: f"{n:,.{digits}f}".translate(marks)),
            (lambda: draw.random() < 0.5, lambda truth: str(truth).upper()),
            (lambda: date(2020, 1, 1) + timedelta(draw.randrange(2000)), lambda day: day.strftime(date_format)),
            (lambda: "x{}y".format("".join(draw.choices(" ,;|\t\"'\r\né#", k=draw.randrange(4)))), str),
        ]
    )
    values = [make(), *(make() if draw.random() < 0.8 else None for _ in range(height - 1))]
    marker = "" if spell is str else draw.choice(["", "NA", "?", "null"])
    written = [marker if value is None else spell(value) for value in values]
    return [value.isoformat() if isinstance(value, date) else value for value in values], written


def random_file(draw):
    """Its bytes, its table, and the options that say how it writes numbers and dates."""
    height, decimal, date_format = draw.randint(1, 12), draw.choice(".,"), draw.choice(DATE_FORMATS)
    table, columns = {"id": list(range(height))}, [["id", *map(str, range(height))]]
    for name in draw.sample(["a", "b c", "d,e", "f;g", "é"], draw.randint(1, 4)):
        table[name], written = random_column(draw, height, decimal, date_format)
        columns.append([name, *written])
    delimiter, end, padding = draw.choice(",;\t|"), draw.choice(["\n", "\r\n", "\r"]), draw.choice(["", "", " "])
    lines = draw.choice([[], [], [f"sep={delimiter}"], ["# a comment"], ["A title", ""]])
    quoting, trailing = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), draw.choice([[], [], [""]])
    for row in zip(*columns, strict=True):
        writer = csv.writer(text := io.StringIO(), delimiter=delimiter, quoting=quoting)
        writer.writerow([padding + cell for cell in row] + trailing)
        lines += [text.getvalue().removesuffix("\r\n"), *[""] * (draw.random() < 0.1)]
    content = (end.join(lines) + draw.choice([end, ""])).encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    hints = {"delimiter": delimiter, "decimal": decimal, "date_order": "mdy" if date_format[1] == "m" else "dmy"}
    return gzip.compress(content) if draw.random() < 0.2 else content, table, hints


def read_back(seed):
    content, expected, hints = random_file(random.Random(seed))
    options = {}
    while True:
        try:
            table = read(content, **options)
            break
        except InvalidInputError as error:
            if not error.code.startswith("ambiguous_") or error.location in options:
                raise
            options[error.location] = hints[error.location]
    # Without a clue, 1.234 has a decimal point unless the delimiter is a semicolon.
    if hints["decimal"] == "," and table.read_as.decimal == "." and hints["delimiter"] != ";":
        table = read(content, **options, decimal=",")
    assert cells(table) == expected, seed
    echoed = table.read_as.model_dump(include=set(ReadOptions.model_fields))
    assert cells(read(content, **echoed)) == expected, seed


@pytest.mark.parametrize("block_bytes", [64, csv_body.BLOCK_BYTES])
def test_a_random_dialect_is_read_back_or_asks_for_its_option(block_bytes, monkeypatch):
    monkeypatch.setattr(csv_body, "BLOCK_BYTES", block_bytes)
    for seed in range(block_bytes, block_bytes + 25):
        read_back(seed)


def outcome(content, delimiter=",", **options):
    try:
        table = read(content, delimiter=delimiter, header=True, skip_rows=0, **options)
    except InvalidInputError as error:
        return error.message
    return cells(table), table.notices, table.read_as


def split_both_ways(seed, monkeypatch):
    draw = random.Random(seed)
    width = draw.randint(1, 3)
    pieces = ["x", "1", "", " ", '"x"', '""', '"a,""b"', '"p\nq"', '"p\r\n\rq"'] * 6 + ['"', 'x"', ' "x"', '"x"y', ","]
    rows = [",".join(draw.choices(pieces, k=width - (draw.random() < 0.05))) for _ in range(draw.randint(1, 6))]
    content = "".join(row + draw.choice(["\n", "\r\n", "\r"]) for row in [",".join("abc"[:width]), *rows])
    with monkeypatch.context() as patch:
        patch.setattr(csv_body, "BLOCK_BYTES", draw.choice([16, 1000]))
        quickly = outcome(content)
        patch.setattr(csv_body, "split_regular", lambda *_: None)
        assert quickly == outcome(content), content


def test_splitting_a_block_at_once_equals_splitting_it_by_row(monkeypatch):
    for seed in range(60):
        split_both_ways(seed, monkeypatch)


@pytest.mark.parametrize("first", ["7", "0.5", "0,5"])
def test_parsing_numbers_by_block_equals_typing_their_text(first, monkeypatch):
    late = ["8", " 8", "1.234", "1,234", "007", "-01.5", "NA", "-", "nan", "inf", "x", "$1", "-9", str(2**53 + 1), ""]
    rows = [[f"c{place}" for place in range(len(late))], *[[first] * len(late)] * 30, late]
    content = "\n".join(map(";".join, rows))
    options = {"missing": ["-9"], "column_types": ["c0:text"]}
    monkeypatch.setattr(csv_body, "BLOCK_BYTES", len(content) // 2)
    quickly = outcome(content, ";", decimal="," if "," in first else ".", **options)
    monkeypatch.setattr(csv_columns.PackedColumns, "_guess", lambda *_: None)
    assert quickly == outcome(content, ";", decimal="," if "," in first else ".", **options)
