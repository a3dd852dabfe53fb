import pytest

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import Data
from foldwise.tables.frame import type_of
from foldwise.tables.reading import read_inline
from tests.support.tables import cells, warnings

AS_TEXT = ["numbers_read_as_text"]


@pytest.mark.parametrize(
    ("sent", "type_", "expected", "codes"),
    [
        ([1, 2.5, None, ""], "number", [1, 2.5, None, None], []),
        ([1, "2", "NA"], "number", [1, 2, None], []),
        ([1e300, "2"], "number", [1e300, 2], []),
        ([2**53 + 1, -(2**63)], "number", [2**53 + 1, -(2**63)], []),
        ([True, "", 0, "1"], "number", [1, None, 0, 1], []),
        ([True, "", False], "boolean", [True, None, False], []),
        (["1", "2", "007", ""], "text", ["1", "2", "007", None], []),
        ([1.0, "x", "y", True], "text", ["1", "x", "y", "true"], ["similar_labels"]),
        ([None, ""], "text", [None, None], []),
        (["2024-01-01", None], "datetime", ["2024-01-01", None], []),
        (["None", "Mild"], "text", ["None", "Mild"], ["possible_missing_marker"]),
        (["1.5", "2.5"], "text", ["1.5", "2.5"], AS_TEXT),
        ([1, 2, "x"], "text", ["1", "2", "x"], AS_TEXT),
        ([2**53 + 1, 0.5], "text", [str(2**53 + 1), "0.5"], AS_TEXT),
        ([2**63, 1], "text", [str(2**63), "1"], AS_TEXT),
        ([10**400, 0.5], "text", [str(10**400), "0.5"], AS_TEXT),
    ],
)
def test_a_column_takes_its_type_from_all_its_cells(sent, type_, expected, codes):
    for data in (Data(columns={"a": sent}), Data(rows=[{"a": cell} for cell in sent])):
        table = read_inline(data)
        assert (type_of(table.frame["a"]), cells(table)["a"], list(warnings(table))) == (type_, expected, codes)


def test_rows_are_bound_by_name_and_an_absent_key_is_missing():
    table = read_inline(Data(rows=[{"a": 1, "b": "x"}, {"b": "y", "a": 2}, {}, {"": True}]))
    assert cells(table) == {"a": [1, 2, None, None], "b": ["x", "y", None, None], "column_3": [None] * 3 + [True]}


@pytest.mark.parametrize(
    ("data", "code", "location"),
    [
        ({"columns": {"a": [1, 2], "b": [1]}}, "length_mismatch", "data.columns.b"),
        ({"columns": {"a": []}}, "empty_table", "data"),
        ({"columns": {}}, "empty_table", "data"),
        ({"rows": []}, "empty_table", "data"),
        ({"rows": [{}]}, "empty_table", "data"),
        ({"rows": [{str(name): 1} for name in range(10_001)]}, "too_many_cells", "data.rows"),
    ],
)
def test_what_is_no_table_is_refused(data, code, location):
    with pytest.raises(InvalidInputError) as caught:
        read_inline(Data(**data))
    assert (caught.value.code, caught.value.location) == (code, location)


def test_times_are_also_kept_as_they_were_sent():
    table = read_inline(Data(columns={"at": ["2024-01-01 12:00+02:00"], "day": ["03/04/2025"]}))
    assert cells(table) == {"at": ["2024-01-01T10:00:00Z"], "day": ["03/04/2025"]}
    assert table.as_sent["at"].to_list() == ["2024-01-01 12:00+02:00"]
