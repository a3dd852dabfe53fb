import io
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest

from tests.support.tables import cells, read, refusal, warnings, workbook

# Each column as it is written, and its cells as they must be read.
COLUMNS = {
    "fine": ([0.123456789012345, 1e-12], [0.123456789012345, 1e-12]),
    "large": ([1e20, 123456789012345], [1e20, 123456789012345]),
    "gaps": ([1.234, "NA"], [1.234, None]),
    "codes": (["007", 12], ["007", "12"]),
    "typed": (["1,5", 1.234], [1.5, 1.234]),
    "flag": ([True, False], [True, False]),
    "day": ([date(2025, 4, 3), None], ["2025-04-03", None]),
    "moment": ([datetime(2025, 4, 3, 1, 2, 3), date(2025, 4, 3)], ["2025-04-03T01:02:03Z", "2025-04-03T00:00:00Z"]),
    "clock": ([time(3, 4), time(0)], ["03:04:00", "00:00:00"]),
    "elapsed": ([timedelta(hours=30), timedelta(hours=-3, milliseconds=500)], ["30:00:00", "-02:59:59.500"]),
    "early": ([datetime(1900, 1, 5, 6), timedelta(days=400)], ["1900-01-05 06:00:00", "9600:00:00"]),
    "2025": ([" x ", "y"], ["x", "y"]),
}


def test_every_kind_of_cell_is_read_below_a_title_and_beside_a_margin():
    rows = [list(COLUMNS), *zip(*(written for written, _ in COLUMNS.values()), strict=True)]
    table = read(workbook(Data=[[], ["Title"], [], *([None, *row] for row in rows)]), decimal=",")
    assert cells(table) == {name: expected for name, (_, expected) in COLUMNS.items()}
    assert (table.read_as.sheet, table.read_as.skip_rows) == ("Data", 3)


def test_a_stored_number_is_never_taken_for_thousands():
    table = read(workbook(Data=[["a", "b", "c"], [1.234, 1.234, "0,5"], ["1,5", "2", "1,5"]]))
    assert cells(table)["b"] == [1.234, 2]
    assert "'a' has" in warnings(table)["numbers_read_as_text"]


def test_a_stray_word_after_2000_numbers_is_named_by_its_row():
    table = read(workbook(Data=[[], ["a"], *([0.5] for _ in range(2000)), ["oops"]]))
    assert "'oops' in row 2003" in warnings(table)["numbers_read_as_text"]


@pytest.mark.parametrize(("cell", "said"), [("#DIV/0!", "B3 is an error"), ("=1+1", "B3 is a formula")])
def test_a_cell_without_a_value_is_named(cell, said):
    table = read(workbook(Other=[], Data=[["a", "b"], [1, 2], [3, cell]]))
    assert cells(table)["b"] == [2, None]
    assert said in warnings(table)["read_as_missing"]


def test_merged_cells_are_named():
    book, buffer = openpyxl.load_workbook(io.BytesIO(workbook(Data=[["a", "b"], ["x", 1], [None, 2]]))), io.BytesIO()
    book.active.merge_cells("A2:A3")
    book.save(buffer)
    assert "A2:A3" in warnings(read(buffer.getvalue()))["read_as_missing"]


def test_the_first_sheet_with_rows_is_read_unless_another_is_asked_for():
    content = workbook(Empty=[], First=[["a"], [1]], Second=[["b"], [2]])
    assert cells(read(content)) == {"a": [1]}
    assert "'Second' left out" in warnings(read(content))["sheets_ignored"]
    assert cells(read(content, sheet="Second")) == cells(read(content, sheet="3")) == {"b": [2]}
    assert "Did you mean 'Second'?" in refusal(content, sheet="second").message
    assert refusal(content, sheet="Empty").code == "empty_table"


def test_a_repeated_header_is_no_row():
    table = read(workbook(Data=[["a", "b"], [1, "x"], ["a", "b"], [2, "y"]]))
    assert (cells(table), list(warnings(table))) == ({"a": [1, 2], "b": ["x", "y"]}, ["repeated_header"])


@pytest.mark.parametrize("folder", ["", "book/"])
def test_the_parts_of_a_workbook_may_lie_anywhere(folder):
    usual = zipfile.ZipFile(io.BytesIO(workbook(Data=[["a", "b"], ["x", timedelta(hours=30)], ["y", "#DIV/0!"]])))
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as moved:
        for name in usual.namelist():
            moved.writestr(name.replace("xl/", folder), usual.read(name).replace(b"xl/", folder.encode()))
    table = read(buffer.getvalue())
    assert cells(table) == {"a": ["x", "y"], "b": ["30:00:00", None]}
    assert "B3 is an error" in warnings(table)["read_as_missing"]


@pytest.mark.parametrize(("member", "said"), [("xl/workbook.bin", "xlsb"), ("content.xml", "ods"), ("y.npy", "numpy")])
def test_another_kind_of_archive_is_named(member, said):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(member, "")
    assert said in refusal(buffer.getvalue()).message


def test_what_is_no_whole_workbook_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", "a\n1\n")
    assert refusal(buffer.getvalue()).code == "unsupported_format"
    assert refusal(workbook(Data=[["a"], [1]])[:-50]).code == "unreadable_file"
