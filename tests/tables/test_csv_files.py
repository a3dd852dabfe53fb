import gzip

import pytest

from tests.support.shared import shared_path, shared_table
from tests.support.tables import cells, read, refusal, warnings

CLEAN = "name,size\nZoë,1.5\nAl,2\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.rstrip(), {}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        ("\n" + CLEAN.replace("\n", "\n  \n\n"), {}),
        (CLEAN.replace("\n", ",,\n"), {}),
        *[(CLEAN.replace(",", delimiter), {}) for delimiter in (";", "\t", "|", " , ")],
        *[(CLEAN.encode(encoding), {}) for encoding in ("utf-8-sig", "utf-16", "utf-32")],
        (("\ufeff" + CLEAN).encode("utf-16-be"), {}),
        ('\ufeff"name","size"\n"Zoë", "1.5"\n"Al","2"\n', {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16-le"), {"encoding": "utf-16-le"}),
        (CLEAN.replace(",", " "), {"delimiter": " "}),
        (CLEAN.replace(",", "\t"), {"delimiter": "tab"}),
        ('A "title\n\n' + CLEAN, {"skip_rows": 2}),
    ],
)
def test_each_saving_gives_the_same_table(content, options):
    table = read(content, **options)
    assert (cells(table), table.notices) == ({"name": ["Zoë", "Al"], "size": [1.5, 2]}, [])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('a,b\n"x\n  \r\ny\rz",1\n"p,""q""",2\n', {"a": ["x\n  \r\ny\rz", 'p,"q"'], "b": [1, 2]}),
        ('a,b\n5" pipe,1\n', {"a": ['5" pipe'], "b": [1]}),
        ("a\tb\tc\n1\t\t3\n", {"a": [1], "b": [None], "c": [3]}),
        ('a\n1\n""\n2\n""\n\n  \n', {"a": [1, None, 2, None]}),
        (",*,^a$,=1+1\n1,2,3,4\n", {"column_1": [1], "*": [2], "^a$": [3], "=1+1": [4]}),
        ("PAR1,PAR2\n1,2\n", {"PAR1": [1], "PAR2": [2]}),
        ("a;b\n1.234;0.5\n", {"a": [1.234], "b": [0.5]}),
        ("a,b\n1,x\n2,y\n3,z\n", {"a": [1, 2, 3], "b": ["x", "y", "z"]}),
    ],
)
def test_unusual_files_that_leave_no_doubt(content, expected):
    table = read(content)
    assert (cells(table), table.notices) == (expected, [])


@pytest.mark.parametrize(
    ("content", "code", "said"),
    [
        ("a\n1\n\n2\n", "read_as_missing", "line 3"),
        ("a,b\n1,2\n,\n3,4\n", "rows_dropped", "line 3"),
        ("a,b\n-,-\n1,2\n", "read_as_missing", "line 2"),
        ("a,b\nx,1\ny,2\nTotal,9\n", "doubtful_row", "line 4"),
        ("a,b\nx,1.5\ny,2\n,3.5\n", "doubtful_row", "line 4"),
        ('a,b\nw,0\n"x,1\ny,2\nz",3\n', "doubtful_row", "line 3"),
        ("Report,\nname,kind\nx,y\n", "doubtful_header", "`skip_rows`"),
        ("id1,0.5\nid2,0.7\n", "doubtful_header", "`header`"),
        ("id1,NA\nid2,0.7\n", "doubtful_header", "`header`"),
        ("a b\nx 1\ny 2\n", "doubtful_delimiter", "`delimiter`"),
        ("a;b\n1.234;2\n", "doubtful_decimal_point", "'1.234'"),
        ("a;b\n1,5;2\n", "numbers_read_as_text", "'1,5' in line 2"),
        ('a,b\n"p\nq",1\n\nr,2\ns,3\nt,x\n', "numbers_read_as_text", "'x' in line 7"),
    ],
)
def test_what_may_be_misread_gets_a_warning(content, code, said):
    assert said in warnings(read(content))[code]


def test_a_blank_line_amid_a_lone_column_keeps_its_row():
    assert cells(read("a\n1\n\n \n2\n\n")) == {"a": [1, None, None, 2]}


@pytest.mark.parametrize(
    ("content", "options", "code", "said"),
    [
        ("a,b\n1,2\n3\n", {}, "ragged_row", "Line 3 has 1 cell"),
        ('t\na,b\n"1\n2",2\n3,4,5\n', {"skip_rows": 1}, "ragged_row", "Line 5 has 3 cells where line 2"),
        ("Title\na;b\n1;2\n", {}, "ragged_row", "`skip_rows`"),
        ('a,b\n1,2\n"3,4\n5,6\n', {}, "broken_quote", "line 3"),
        ("a,b;c\n1,2;3\n", {}, "ambiguous_delimiter", "`delimiter`"),
        ("1,x\n2,x\n", {}, "ambiguous_header", "`header`"),
        ("a,a\n1,2\n", {}, "duplicate_column", "'a'"),
        (",column_1\n1,2\n", {}, "duplicate_column", "'column_1'"),
        (CLEAN.encode("cp1252"), {}, "unreadable_file", "Line 2 is not utf-8"),
        ("a\0,b\n1,2\n", {}, "unreadable_file", "Line 1 has a NUL"),
        (CLEAN, {"encoding": "hex"}, "unknown_encoding", "'hex'"),
        (CLEAN.encode("utf-8-sig"), {"encoding": "cp1252"}, "invalid_option", "byte-order mark"),
        ("", {}, "empty_table", "no rows"),
        (",\n,\n", {}, "empty_table", "no rows"),
        (CLEAN, {"skip_rows": 9}, "empty_table", "`skip_rows`"),
        (CLEAN.replace("\n", ""), {}, "empty_table", "--data-binary"),
        (gzip.compress(CLEAN.encode(), mtime=0), {}, "unsupported_format", "gzip"),
        ('[\n  {"a": 1}\n]', {}, "unsupported_format", "JSON"),
        ("<!DOCTYPE html>\n<p>Sign in</p>", {}, "unsupported_format", "HTML"),
    ],
)
def test_a_refusal_names_its_cause(content, options, code, said):
    error = refusal(content, **options)
    assert error.code == code
    assert said in error.message


def test_header_settles_what_the_first_row_is():
    assert cells(read("1,x\n2,x\n", header=False)) == {"column_1": [1, 2], "column_2": ["x", "x"]}
    assert cells(read("1,x\n2,x\n", header=True)) == {"1": [2], "x": ["x"]}


def test_penguins_equal_what_polars_reads():
    table = read(shared_path("data/penguins.csv").read_bytes(), missing=["NA"])
    assert (cells(table), table.notices) == (shared_table("penguins.csv").to_dict(as_series=False), [])


def test_the_admissions_file_with_bare_carriage_returns():
    table = read(shared_path("data/raw/ucla_binary_cr.csv").read_bytes())
    assert cells(table) == shared_table("ucla_admissions.csv").to_dict(as_series=False)


def test_adult_as_published_is_refused_until_its_options_are_given():
    train, test = (shared_path(f"data/raw/adult.{part}").read_bytes() for part in ("data", "test"))
    assert refusal(train).code == "ambiguous_header"
    assert "Line 2 has 15 cells where line 1 has 1" in refusal(test).message
    first, second = cells(read(train, header=False)), cells(read(test, header=False, skip_rows=1))
    second["column_15"] = [label.removesuffix(".") for label in second["column_15"]]
    assert [first[name] + second[name] for name in first] == [c.to_list() for c in shared_table("adult.csv")]
