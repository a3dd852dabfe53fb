import pytest

from tests.support.tables import cells, read, refusal, warnings


def table_of(*columns, delimiter=";"):
    rows = [list("abc"[: len(columns)]), *zip(*(column.split("|") for column in columns), strict=True)]
    return "".join(delimiter.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1,5|-0,25|,5|1,5E-3|NA", [1.5, -0.25, 0.5, 0.0015, None]),
        ("1.234,5|12|1.000", [1234.5, 12, 1000]),
        ("1,234.5|12|1,000", [1234.5, 12, 1000]),
        ("1.234.567|1.000", [1234567, 1000]),
        ("12,34,567|1,000", [1234567, 1000]),
        ("1 234|1\u00a0234|1\u202f234|1'234|\u22125", [1234, 1234, 1234, 1234, -5]),
        ("1.234|0.125", [1.234, 0.125]),
        ("1,234|1234,567", [1.234, 1234.567]),
        ("9,007,199,254,740,993|1", [2**53 + 1, 1]),
    ],
)
def test_a_column_that_tells_its_own_notation(written, expected):
    table = read(table_of(written, written))
    assert (cells(table)["a"], [code for code in warnings(table) if code != "doubtful_row"]) == (expected, [])


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("12%|7.1 %|-0.5%|0", [0.12, 0.071, -0.005, 0]),
        ("12,5 %|100%", [0.125, 1]),
        ("$1,200.50|-$3|$-4|($5.25)|$(6)|7", [1200.5, -3, -4, -5.25, -6, 7]),
        ("1.200,50 €|-3 €", [1200.5, -3]),
        ("EUR 1.5|2 EUR", [1.5, 2]),
    ],
)
def test_signs_come_off_with_a_warning(written, expected):
    table = read(table_of(written, written))
    assert (cells(table)["a"], list(warnings(table))) == (expected, ["numbers_converted"])


@pytest.mark.parametrize(
    "written", ["$1|$2|€3", "5%|6%|7", "1.5|2.5|3,5", "1|2|12,34,5", "(1)|(2)|(3)", "1,5|2,5|03,5"]
)
def test_what_is_not_on_one_scale_stays_text(written):
    table = read(table_of(written, written))
    assert cells(table)["a"] == written.split("|")
    assert "line 4" in warnings(table)["numbers_read_as_text"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("2025/3/4|2025.03.04|4 Mar 2025|04-MAR-2025|March 4th, 2025|Tue, 4 March 2025|04Mar2025", "2025-03-04"),
        ("31/1/2025|31.01.2025|31-01-2025|2025-01-31|31. 1. 2025", "2025-01-31"),
        ("1/31/2025 2:05 PM|01/31/2025 14:05:00|Jan 31, 2025, 3:05 pm +01:00", "2025-01-31T14:05:00Z"),
        ("1/31/2025 12:00 AM|2025-01-31 00:00:00 UTC|2025/01/31", "2025-01-31T00:00:00Z"),
        ("1/31/2025 12:00:01.5 PM", "2025-01-31T12:00:01.500Z"),
        ("5/5/2025", "2025-05-05"),
    ],
)
def test_common_spellings_of_a_date(written, expected):
    assert cells(read(table_of(written, written)))["a"] == [expected] * len(written.split("|"))


def test_years_of_two_digits_get_a_warning():
    table = read(table_of("31/12/68|1-Jan-69", "1.2.10|1.3.11"))
    assert cells(table) == {"a": ["2068-12-31", "1969-01-01"], "b": ["1.2.10", "1.3.11"]}
    assert "'31/12/68' in line 2" in warnings(table)["two_digit_years"]
    assert cells(read(table_of("31/12/24", "1"), date_order="ymd"))["a"] == ["2031-12-24"]


@pytest.mark.parametrize(
    ("cell", "delimiter", "option", "meanings", "clues"),
    [
        ("1.234", ";", "decimal", {".": 1.234, ",": 1234}, {".": "0.5", ",": "0,5"}),
        ("1,234", ";", "decimal", {".": 1234, ",": 1.234}, {".": "1,000,000", ",": "0,5"}),
        ("1,234", "\t", "decimal", {".": 1234, ",": 1.234}, {".": "0.5", ",": "1.000.000"}),
        (
            "03/04/2025",
            ",",
            "date_order",
            {"dmy": "2025-04-03", "mdy": "2025-03-04"},
            {"dmy": "13/04/2025", "mdy": "04/13/2025"},
        ),
    ],
)
def test_two_readings_are_refused_until_an_option_or_a_clue_settles_them(cell, delimiter, option, meanings, clues):
    content = table_of(f"NA|{cell}", "7|8", delimiter=delimiter)
    error = refusal(content)
    assert error.location == option
    assert f"'{cell}' in line 3" in error.message
    for choice, meaning in meanings.items():
        assert f"`{choice}` for {meaning}" in error.message
        with_clue = table_of(f"NA|{cell}", f"NA|{clues[choice]}", delimiter=delimiter)
        for table in (read(content, **{option: choice}), read(with_clue)):
            assert (cells(table)["a"][1], getattr(table.read_as, option)) == (meaning, choice)
    assert cells(read(content, column_types=["a:text"]))["a"] == ["NA", cell]
    assert refusal(table_of(cell, *clues.values(), delimiter=delimiter)).location == option


def test_between_commas_the_point_is_decimal():
    table = read(table_of("1.234", "1,234", delimiter=","))
    assert (cells(table), list(warnings(table))) == ({"a": [1.234], "b": [1234]}, ["doubtful_decimal_point"])
    assert refusal(table_of("1.234", "1,2", delimiter=",")).code == "ambiguous_decimal"


def test_columns_in_different_notations_get_a_warning():
    content = table_of("1.5", "2,5")
    assert (cells(read(content)), list(warnings(read(content)))) == ({"a": [1.5], "b": [2.5]}, ["mixed_notation"])
    assert cells(read(content, decimal=".")) == {"a": [1.5], "b": ["2,5"]}


def test_a_clue_after_30000_rows_counts():
    assert cells(read("a;b\n" + "1.234;1\n" * 30_000 + "0,5;1\n"))["a"][-2:] == [1234, 0.5]


def test_a_leap_second_is_the_first_of_the_next_minute():
    table = read("iso;written\n2016-12-31T23:59:60Z;31 Dec 2016 18:59:60-0500\n")
    assert cells(table) == {"iso": ["2017-01-01T00:00:00Z"], "written": ["2017-01-01T00:00:00Z"]}
