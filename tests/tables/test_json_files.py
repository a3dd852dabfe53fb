import json

import pytest

from foldwise.tables import json_files
from tests.support.tables import cells, read, refusal, warnings

ROWS = [{"a": 1.5, "b": "007"}, {"a": None, "b": "x"}]
COLUMNS = {"a": [1.5, None], "b": ["007", "x"]}


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS, indent=2).encode("utf-16"),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ROWS)),
        '[{"a": 1.5, "b": "007"}, {"b": "x", "a": NaN}]',
        *map(json.dumps, [COLUMNS, {"columns": COLUMNS}, {"items": ROWS, "next_cursor": None}]),
        json.dumps({"a": {"7": 1.5}, "b": {"7": "007", "3": "x"}}),
        json.dumps({"0": ROWS[0], "1": ROWS[1]}),
        json.dumps({"columns": ["a", "b"], "index": [0, 1], "data": [[1.5, "007"], [None, "x"]]}),
        json.dumps([{"a": "1.5", "b": "007"}, {"a": "NA", "b": "x"}]),
    ],
)
def test_each_layout_gives_the_same_table(content):
    assert cells(read(content)) == COLUMNS


def test_strings_stay_text_beside_other_types_unless_they_are_dates():
    table = read('{"n": 1, "zip": "12345", "day": "31/01/2025"}')
    assert cells(table) == {"n": [1], "zip": ["12345"], "day": ["2025-01-31"]}


def test_what_stands_beside_the_table_is_named():
    assert "'total'" in warnings(read(json.dumps({"total": 2, "data": ROWS})))["keys_ignored"]


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        ([1, 2, 0.6], [1, 2, 0.6]),
        ([None, None, True], [None, None, True]),
        ([1, 2.0, "x"], ["1", "2", "x"]),
        ([0.1, 1e300, "NA"], [0.1, 1e300, None]),
        ([0.5, 1, 2**53 + 1], ["0.5", "1", str(2**53 + 1)]),
        ([True, False, 1], [1, 0, 1]),
    ],
)
def test_a_later_batch_can_change_a_type_or_add_a_column(sent, expected, monkeypatch):
    monkeypatch.setattr(json_files, "BATCH_CELLS", 1)
    rows = [{"a": cell} for cell in sent]
    rows[-1]["late"] = 1
    assert cells(read(json.dumps(rows))) == {"a": expected, "late": [None, None, 1]}


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        ('{"a": 1}\n{"a": 2\n', "unreadable_file", "line 3"),
        ('// note\n{"a": 1}', "unreadable_file", "line 1, at character 1: JSON has no comments"),
        ('[{"a": 1},\n]', "unreadable_file", "no comma may follow"),
        ('[{"a": 1},\n{"a": 2}', "unreadable_file", "line 2"),
        ('[{"a": 1}]\n[{"a": 2}]', "unreadable_file", "line 2"),
        ('{"a": 1}\n{"a": 1, "a": 2}', "unreadable_file", "line 2, at character 1: an object has the key 'a' twice"),
        ('[{"a": "\\ud800"}]', "unreadable_file", "surrogate"),
        ('[{"\\ud800": 1}]', "unreadable_file", "surrogate"),
        ('[{"a": ' + "9" * 5000 + "}]", "unreadable_file", "line 1"),
        ('[{"a": 1}, {"a": 1e999}]', "infinite_value", "row 1"),
        ('[{"a": 1}, {"a": [1]}]', "unsupported_column", "a value in row 0 (counting from 0), and a list in row 1"),
        ('[{"a": [1, "x"]}]', "unsupported_column", "neither all numbers nor all texts"),
        ('[{"a": [-Infinity]}]', "infinite_value", "'a[0]'"),
        ('[{"a": {"\\ud800": 1}}]', "unreadable_file", "surrogate"),
        ('{"model": "m", "y": [0, 1], "p": [0, 1]}', "unsupported_format", "set `format` to `jsonl`"),
        ('{"train": [{"a": 1}], "test": [{"a": 1}]}', "unsupported_format", "'train'"),
        ("[" + '{"a": ' * 32 + "1" + "}" * 32 + "]", "json_too_deep", "32"),
        ('{"a": [1], "b": [1, 2]}', "length_mismatch", "'b'"),
        ('{"columns": ["a"], "data": [[1], [1, 2]]}', "ragged_row", "row 1"),
        ('{"a": {"x": 1}, "b": {"x": 2}}', "unsupported_format", "either"),
        ('{"train": [{"a": 1}], "n": 1, "test": [{"a": 1}]}', "unsupported_format", "'train'"),
        ("[[1, 2]]", "unsupported_format", "not an object"),
        ("[1, 2]", "unsupported_format", "not an object"),
        ("[" * 100_000, "json_too_deep", "32"),
        ('[{"a": ' + "[" * 31 + "]" * 31 + "}]", "json_too_deep", "32"),
        ("[]", "empty_table", "no rows"),
        ("{}", "empty_table", "no rows"),
    ],
    ids=lambda value: value[:30],
)
def test_a_refusal_names_its_cause(content, code, said):
    error = refusal(content)
    assert error.code == code
    assert said in error.message
