"""Text files as numpy, R, pandas and Spark write them."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest

from foldwise.schemas.datasets import ReadOptions
from foldwise.tables import csv_body
from tests.support.tables import cells, read, refusal, warnings

SCORES = {"y": [1, 0, 1], "score": [0.9, 0.25, 0.5]}
NAMED_ROWS = {"column_1": [1, 2], "y": ["a b", "c"], "s": [0.5, None]}


def savetxt(**options):
    np.savetxt(buffer := io.StringIO(), np.column_stack(list(SCORES.values())), **options)
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        savetxt(header="y score"),
        savetxt(header="y score", comments=""),
        savetxt(header="y score", comments="#"),
        savetxt(header="y, score", fmt="%g"),
        savetxt(header="The third run\ny score", fmt="%8.2f", newline="\r\n"),
        savetxt(header="y,score", delimiter=","),
        savetxt(header="y\tscore", delimiter="\t", fmt="%g"),
        savetxt(header="two words\ny score").replace("# y", "y"),
    ],
)
def test_savetxt_needs_no_option(content):
    table = read(content)
    assert (cells(table), table.notices) == (SCORES, [])
    assert cells(read(content, **table.read_as.model_dump(include=set(ReadOptions.model_fields)))) == SCORES


def test_savetxt_without_a_header_and_with_a_footer():
    table = read(savetxt(footer="end"), column_names=list(SCORES))
    assert (cells(table), table.read_as.delimiter) == (SCORES, "whitespace")
    assert "line 4" in warnings(table)["rows_dropped"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("# y p\ncat cat\ndog cat\n", {"y": ["cat", "dog"], "p": ["cat", "cat"]}),
        ("  y   p\ncat \t0.5  \n\n dog   1\n", {"y": ["cat", "dog"], "p": [0.5, 1]}),
        ("   n    y\n1  5  cat\n2  7  dog\n", {"column_1": [1, 2], "n": [5, 7], "y": ["cat", "dog"]}),
    ],
)
def test_words_between_spaces_need_the_option(content, expected):
    assert "`delimiter` to `whitespace`" in warnings(read(content))["doubtful_delimiter"]
    assert cells(read(content, delimiter="whitespace")) == expected


@pytest.mark.parametrize(
    ("content", "expected"), [("net sum\n1 234\n5 678\n", [1234, 5678]), ("our phone\n555 1234\n", ["555 1234"])]
)
def test_a_space_may_be_part_of_a_cell(content, expected):
    assert list(cells(read(content)).values()) == [expected]


@pytest.mark.parametrize("block_bytes", [24, 1000])
@pytest.mark.parametrize("end", ["\n", " \r\n", "\t\r"])
def test_runs_of_spaces_around_quoted_cells(end, block_bytes, monkeypatch):
    monkeypatch.setattr(csv_body, "BLOCK_BYTES", block_bytes)
    content = end.join(["a  b", *[' "x  ""y"\t 1', '""  2'] * 3, ""])
    assert cells(read(content, delimiter="whitespace")) == {"a": ['x  "y', None] * 3, "b": [1, 2] * 3}


@pytest.mark.parametrize(
    "content",
    [
        '"","y","s"\n"1","a b",0.5\n"2","c",NA\n',
        '"";"y";"s"\n"1";"a b";0,5\n"2";"c";NA\n',
        *(f'"y"{d}"s"\n"1"{d}"a b"{d}0.5\n"2"{d}"c"{d}NA\n' for d in " \t,"),
        "y\ts\n1\ta b\t0.5\n2\tc\tNA\n",
    ],
)
def test_the_row_names_of_r(content):
    table = read(content)
    assert (cells(table), table.notices) == (NAMED_ROWS, [])


def test_unquoted_row_names_that_are_words_get_a_warning():
    table = read("a\tb\nTP53\t1.5\t2\nEGFR\t3\t4\n")
    assert cells(table) == {"column_1": ["TP53", "EGFR"], "a": [1.5, 3], "b": [2, 4]}
    assert "row names" in warnings(table)["doubtful_header"]


def test_a_decimal_comma_makes_no_row_names():
    assert refusal("id,size\n1,2,5\n2,3,75\n").code == "ragged_row"


def test_three_numbered_rows_are_no_totals():
    assert read("n,a\n1,5\n2,9\n3,\n").notices == []


def test_quotes_after_a_backslash():
    table = read('n,text\n1,"say \\"hi\\", ok"\n2,"a\\\\b \\"c\\""\n3,x\\y\n')
    assert cells(table)["text"] == ['say "hi", ok', 'a\\b "c"', "x\\y"]
    assert list(warnings(table)) == ["backslash_escapes"]
    assert cells(read('n,folder\n1,"C:\\"\n'))["folder"] == ["C:\\"]


@pytest.mark.parametrize("block_bytes", [32, csv_body.BLOCK_BYTES])
@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("actual,predicted\ncat,cat\ndog,dog\n", {"actual": ["cat", "dog"], "predicted": ["cat", "dog"]}),
        ('\ufeff"y","p"\r\n"a",0.5\r\n', {"y": ["a"], "p": [0.5]}),
        ("y;p\ny;p\na;0,5\n", {"y": ["a"], "p": [0.5]}),
        ("p\n0.5\n", {"p": [0.5]}),
        ("y,p\n" + "a,b\n" * 1100, {"y": ["a"] * 1100, "p": ["b"] * 1100}),
        (pd.DataFrame(SCORES).to_csv(), {"column_1": [0, 1, 2], **SCORES}),
        (savetxt(header="y score"), SCORES),
        (savetxt(header="y,score", delimiter=","), SCORES),
        ('"y" "s"\n"1" "a b" 0.5\n"2" "c" NA\n', NAMED_ROWS),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_headers_of_joined_files_are_named_and_are_no_rows(part, expected, block_bytes, monkeypatch):
    monkeypatch.setattr(csv_body, "BLOCK_BYTES", block_bytes * (1 + len(part) // 100))
    for options in ({}, {"header": True}):
        table = read(part * 3, **options)
        assert cells(table) == {name: column * 3 for name, column in expected.items()}
        assert list(warnings(table)) == ["repeated_header"]


@pytest.mark.parametrize("content", ["0,1\n1,1\n0,1\n", "A,B\nB,A\nA,B\nA,A\nB,B\n"])
def test_data_that_is_like_the_header_stays(content):
    table = read(content, header=True)
    assert (len(table.frame[content[0]]), table.notices) == (content.count("\n") - 1, [])


def test_joined_files_whose_columns_differ_in_order_are_refused():
    error = refusal("actual,predicted\ncat,dog\npredicted,actual\ndog,cat\n")
    assert (error.code, "line 3" in error.message) == ("reordered_header", True)


def test_the_binary_files_of_other_tools_are_named():
    np.save(buffer := io.BytesIO(), np.eye(2))
    assert "numpy" in refusal(buffer.getvalue()).message
    assert "pickle" in refusal(pickle.dumps(SCORES)).message
