import io
import zipfile
from datetime import date, datetime, time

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


def test_what_is_no_whole_workbook_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("data.csv", "a\n1\n")
    assert refusal(buffer.getvalue()).code == "unsupported_format"
    assert refusal(workbook(Data=[["a"], [1]])[:-50]).code == "unreadable_file"
