import csv
import io
import itertools
import json
from datetime import date, datetime

import numpy as np
import polars as pl
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.schemas.datasets import Data
from foldwise.tables.parquet_files import from_parquet, to_parquet
from foldwise.tables.reading import read_inline
from foldwise.tables.summary import content_hash
from foldwise.tables.writing import to_file
from tests.support.tables import cells, read

# CSV trims its cells and has no types, so this text starts and ends with a letter.
WORDS = st.text(" ,;|\t\"'\r\n\\=*é漢😀\u20281", max_size=6).map("x{}y".format)
NAMES = WORDS | st.sampled_from(["*", "^a$", "1", "NA", "a b"])
KINDS = [
    (pl.Int64, st.integers(-(2**63), 2**63 - 1)),
    (pl.Float64, st.floats(allow_nan=False, allow_infinity=False)),
    (pl.Boolean, st.booleans()),
    (pl.String, WORDS),
    (pl.Date, st.dates()),
    (pl.Datetime("us"), st.datetimes()),
]


@st.composite
def frames(draw):
    height = draw(st.integers(1, 5))
    frame = {}
    for name in draw(st.lists(NAMES, max_size=4, unique=True)):
        dtype, values = draw(st.sampled_from(KINDS))
        frame[name] = pl.Series(draw(st.lists(st.none() | values, min_size=height, max_size=height)), dtype=dtype)
    # CSV leaves out a row that is wholly empty.
    return frame | {"id": pl.Series(range(height))}


def assert_same(table, frame):
    assert [(name, c.to_list()) for name, c in table.frame.items()] == [(n, c.to_list()) for n, c in frame.items()]
    assert content_hash(table.frame) == content_hash(frame)


@settings(max_examples=25)
@given(frames())
def test_a_table_survives_storage_csv_and_json(frame):
    stored = from_parquet(to_parquet(frame))
    assert_same(read(to_file(stored, "t", "csv").content, header=True, delimiter=","), frame)
    rows = json.loads(to_file(stored, "t", "json").content)["items"]
    assert_same(read_inline(Data(rows=rows)), frame)
    assert_same(read_inline(Data(columns={name: [row[name] for row in rows] for name in frame})), frame)


@settings(max_examples=10)
@given(frames())
def test_a_table_survives_parquet(frame):
    assert_same(read(to_file(frame, "t", "parquet").content), frame)


def test_a_lone_column_keeps_its_missing_cells_in_csv():
    assert cells(read(to_file({"a": pl.Series([None, 1, None])}, "t", "csv").content)) == {"a": [None, 1, None]}


def hash_of(columns):
    return content_hash({name: pl.Series(values) for name, values in columns.items()})


def test_the_hash_ignores_how_values_are_stored():
    assert hash_of({"a": [1, 0]}) == hash_of({"a": [1.0, -0.0]})
    assert hash_of({"a": [date(2024, 1, 1)]}) == hash_of({"a": [datetime(2024, 1, 1)]})


def test_tables_that_differ_have_different_hashes():
    values = [[0, 1, None, 2**53, 2**53 + 1], [0.5, 5e-324, 2.0**63, 2.0**64], [True, False], ["0", "1", "11", "a"]]
    columns = [list(pair) for kind in [*values, [date(1970, 1, 1)]] for pair in itertools.product(kind, repeat=2)]
    tables = [{name: column} for name in ("a", "b") for column in columns]
    tables += [{"a": [2**63 - 1] * 2}, {"a": [0]}, {"a": [0], "b": [1]}, {"b": [1], "a": [0]}, {"a": [1], "b": [0]}]
    assert len({hash_of(table) for table in tables}) == len(tables)


def downloaded(frame):
    return list(csv.reader(io.StringIO(to_file(frame, "t", "csv").content.decode(), newline="")))


def test_text_in_a_download_cannot_become_a_formula():
    formulas = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "\n=1", "-1+1", "-1\n+A1", "\uff1d1"]
    for formula in formulas:
        assert downloaded({formula: pl.Series([formula])}) == [["'" + formula]] * 2


def test_numbers_and_harmless_text_in_a_download_are_untouched():
    frame = {"a": pl.Series([-1, 2]), "b": pl.Series([-0.5, 0.1]), "-1": pl.Series(["-1", "<=50K"])}
    assert downloaded(frame) == [["a", "b", "-1"], ["-1", "-0.5", "-1"], ["2", "0.1", "<=50K"]]


def test_a_large_table_is_compressed_only_as_hard_as_pays():
    random = np.random.default_rng(0)
    for column, codec in ((random.normal(size=100_000), "SNAPPY"), (np.arange(100_000) * 1000, "ZSTD")):
        stored = to_parquet({"x": pl.Series(column)})
        assert pq.read_metadata(io.BytesIO(stored)).row_group(0).column(0).compression == codec
        assert pq.read_table(io.BytesIO(stored))["x"].to_pylist() == from_parquet(stored)["x"].to_list() == [*column]
