import pytest

from foldwise.tables.frame import type_of
from tests.support.shared import pitfall
from tests.support.tables import cells, read, refusal, warnings


def column_of(values, **options):
    return read("\n".join(["a", *values]), **options)


@pytest.mark.parametrize(
    ("written", "type_", "expected"),
    [
        ("1 -2 +3", "number", [1, -2, 3]),
        ("1 .5 2. -1E-3 0.25", "number", [1, 0.5, 2, -0.001, 0.25]),
        ("0.1 5e-324 1.7976931348623157e308", "number", [0.1, 5e-324, 1.7976931348623157e308]),
        (f"{2**53 + 1} {2**63 - 1} {-(2**63)}", "number", [2**53 + 1, 2**63 - 1, -(2**63)]),
        (f"{2**60} 0.5", "number", [2**60, 0.5]),
        ("1 NA n/a NaN null ? #N/A <NA> \\N .", "number", [1, *[None] * 9]),
        ("007 12", "text", ["007", "12"]),
        ("-007 12", "text", ["-007", "12"]),
        ("TRUE false NA", "boolean", [True, False, None]),
        ("yes no", "text", ["yes", "no"]),
        ("2024-02-29 NA 0001-01-01", "datetime", ["2024-02-29", None, "0001-01-01"]),
        ("2024-01-02 2024-01-02T03:04", "datetime", ["2024-01-02T00:00:00Z", "2024-01-02T03:04:00Z"]),
        ("2024-01-01T01:00:00.25+02:00", "datetime", ["2023-12-31T23:00:00.250Z"]),
        ("2024-01-01T12:00+02 2024-01-01T04:30-0530 2024-01-01T10:00Z", "datetime", ["2024-01-01T10:00:00Z"] * 3),
    ],
)
def test_a_plain_column_is_read_without_a_word(written, type_, expected):
    table = column_of(written.split())
    assert (type_of(table.frame["a"]), cells(table)["a"], table.notices) == (type_, expected, [])


@pytest.mark.parametrize(("last", "expected"), [("0.6", 0.6), ("007", "007"), ("x", "x")])
def test_the_last_of_30000_rows_counts(last, expected):
    assert cells(column_of([*map(str, range(30_000)), last]))["a"][-1] == expected


@pytest.mark.parametrize(
    ("first", "odd", "code"),
    [
        ("1", str(2**63), "numbers_read_as_text"),
        ("1", "9" * 5000, "numbers_read_as_text"),
        ("0.5", str(2**53 + 1), "numbers_read_as_text"),
        ("0.5", f"{2**53 + 1}.0", "numbers_read_as_text"),
        ("0.5", "007", "numbers_read_as_text"),
        ("1", "1e999", "numbers_read_as_text"),
        ("1", "-inf", "numbers_read_as_text"),
        ("1", "#DIV/0!", "numbers_read_as_text"),
        ("1", "12%", "numbers_read_as_text"),
        ("1", "\uff15.\uff11", "numbers_read_as_text"),
        ("2023-01-01", "2023-02-29", "dates_read_as_text"),
        ("2023-01-01", "2023-01-01T25:00", "dates_read_as_text"),
        ("2023-01-01", "0000-01-01", "dates_read_as_text"),
        ("2023-01-01", "9999-12-31T23:00-05:00", "dates_read_as_text"),
        ("2023-01-01", "31/02/2025", "dates_read_as_text"),
        ("2023-01-01", "2023-01-01 13:00 PM", "dates_read_as_text"),
        ("setosa", "Setosa", "similar_labels"),
        (">50K", ">50K.", "similar_labels"),
        ("caf\u00e9", "cafe\u0301", "similar_labels"),
    ],
    ids=lambda value: value[:25],
)
def test_an_odd_cell_keeps_its_column_text_and_its_line_is_named(first, odd, code):
    table = column_of([first, odd])
    assert cells(table) == {"a": [first, odd]}
    assert list(warnings(table)) == [code]
    assert "line 3" in warnings(table)[code]


@pytest.mark.parametrize(
    ("written", "expected", "code"),
    [
        ("1 None", [1, None], "read_as_missing"),
        ("1 -", [1, None], "read_as_missing"),
        ("2024-01-01T12:00+02:00 2024-01-01T10:00", ["2024-01-01T10:00:00Z"] * 2, "mixed_time_zones"),
        ("NA 2024-01-01T10:00:00.0000019", [None, "2024-01-01T10:00:00.000001Z"], "times_rounded"),
    ],
)
def test_a_reading_that_may_be_wrong_is_a_warning(written, expected, code):
    table = column_of(written.split())
    assert cells(table)["a"] == expected
    assert "line 3" in warnings(table)[code]


def test_none_and_na_are_labels_among_text():
    given, right = pitfall("I03")
    table = read(given["csv"])
    actual, predicted = cells(table).values()
    assert (len(actual), sorted(set(actual))) == (right["rows"], right["classes"])
    assert sum(a == p for a, p in zip(actual, predicted, strict=True)) / len(actual) == right["accuracy"]
    assert "'None', 'NA'" in warnings(table)["possible_missing_marker"]


def test_listed_markers_are_missing_in_every_column():
    table = read("a,b,c\nx,-999,1.5\nNA,2,-999.0\nx,None,oops\n", missing=["NA", "-999", "oops", "None"])
    assert cells(table) == {"a": ["x", None, "x"], "b": [None, 2, None], "c": [1.5, None, None]}
    assert table.notices == []


def test_declared_types_settle_the_doubt():
    table = read(f"a:b,c,d\n1,007,{2**63 + 1}\nNone,8,1\n", column_types=["a:b:text", "c:number", "d:number"])
    assert cells(table) == {"a:b": ["1", "None"], "c": [7, 8], "d": [2**63, 1]}
    assert table.notices == []


@pytest.mark.parametrize(
    ("entries", "code", "said"),
    [
        (["size:number"], "wrong_column_type", "line 4 holds 'x'"),
        (["size:datetime"], "wrong_column_type", "line 2 holds '1'"),
        (["sise:text"], "unknown_column", "Did you mean 'size'?"),
        (["size:int"], "invalid_option", "'number'"),
        (["text"], "invalid_option", "name:type"),
        (["size:text", "size:number"], "invalid_option", "two types"),
    ],
)
def test_a_type_that_cannot_be_given_is_refused(entries, code, said):
    error = refusal("size,b\n1,2\n\nx,3\n", column_types=entries)
    assert (error.code, error.location) == (code, "column_types")
    assert said in error.message


def test_each_stray_word_is_named():
    said = warnings(column_of(["1", "x", "2", "3", "y", "4"]))["numbers_read_as_text"]
    assert "'x' in line 3, 'y' in line 6" in said


def test_a_suffix_comes_off_before_the_type_is_judged():
    options = {"strip_suffix": ["a:b:kg", "c:.", "d:%"], "missing": ["none"]}
    table = read("a:b,c,d\n1.5 kg,yes.,12%\n2kg,none.,5%\n3,no,7%\n", **options)
    assert (cells(table), table.notices) == ({"a:b": [1.5, 2, 3], "c": ["yes", None, "no"], "d": [12, 5, 7]}, [])
    assert "'x'" in warnings(column_of(["1"], strip_suffix=["a:x"]))["option_unused"]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"strip_suffix": ["a"]}, "invalid_option"),
        ({"strip_suffix": ["a:"]}, "invalid_option"),
        ({"strip_suffix": ["z:."]}, "unknown_column"),
        ({"column_names": ["x,y"]}, "invalid_option"),
        ({"column_names": ["x", "x"]}, "duplicate_column"),
        ({"sheet": "1"}, "invalid_option"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(options, code):
    error = refusal("a,b\n1,2\n", **options)
    assert (error.code, error.location) == (code, *options)
