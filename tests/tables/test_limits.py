import gzip
import json
from dataclasses import replace
from multiprocessing import resource_tracker

import psutil
import pytest

from foldwise.errors import FoldwiseError, StorageFullError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables.readers import Readers
from tests.support.tables import LIMITS, parquet, read, refusal, workbook

COLUMNS = {"a": [1, 2, 3], "b": [4, 5, 6]}


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1,4\n2,5\n3,6\n",
        json.dumps(COLUMNS),
        '{"a": 1, "b": 4}\n' * 3,
        parquet(COLUMNS),
        workbook(Data=[["a", "b"], *zip(*COLUMNS.values(), strict=True)]),
    ],
    ids=["csv", "json", "jsonl", "parquet", "xlsx"],
)
def test_a_table_may_reach_the_limits_but_not_pass_them(content):
    assert len(read(content, replace(LIMITS, rows=3, columns=2)).frame) == 2
    assert refusal(content, limits=replace(LIMITS, rows=2)).code == "too_many_rows"
    assert refusal(content, limits=replace(LIMITS, columns=1)).code == "too_many_columns"


def test_what_unpacks_to_too_much_is_refused():
    text = [["x" * 30_000 + str(row)] for row in range(40)]
    for content in (gzip.compress(b"1\n" * 2**20), workbook(Data=text)):
        assert refusal(content, limits=replace(LIMITS, unpacked_mb=1)).code == "unpacked_too_large"


def test_unpacking_stops_short_of_a_full_disk():
    with pytest.raises(StorageFullError):
        read(gzip.compress(b"a\n1\n"), replace(LIMITS, min_free_mb=2**40))


def test_an_endless_line_is_refused():
    assert refusal("a\n" + "x" * 2**24).code == "line_too_long"


def test_a_reader_is_kept_warm_and_replaced_when_it_ends(tmp_path):
    def convert(content, **limits):
        (tmp_path / "upload").write_bytes(content)
        try:
            return readers.convert(
                tmp_path / "upload", (tmp_path / "table").write_bytes, ReadOptions(), replace(LIMITS, **limits)
            )
        except FoldwiseError as error:
            return error

    def children():
        return set(psutil.Process().children()) - others

    # One byte of a page header, for which polars 2.2 tries to allocate two exabytes and aborts.
    columns = {"a": range(50), "b": [f"x{i % 5}" for i in range(50)], "c": [i / 3 for i in range(50)]}
    fatal = bytearray(parquet(columns, compression="uncompressed"))
    fatal[427] = 0x7F
    slow = b"a,b\n" + b'"x" ,1\n' * 500_000

    resource_tracker.ensure_running()
    readers, others = Readers(), set(psutil.Process().children())
    assert convert(b"a\n1\n").n_rows == 1
    (warm,) = children()
    assert convert(b"a,b\n1\n").code == "ragged_row"
    assert children() == {warm}
    assert convert(bytes(fatal)).code == "unreadable_file"
    assert "FOLDWISE_READ_MEMORY_MB" in convert(slow, memory_mb=30).message
    assert "FOLDWISE_READ_SECONDS" in convert(slow, seconds=0.001).message
    assert children() == set()
    assert convert(b"a\n1\n2\n").n_rows == 2
    readers.close()
    assert children() == set()
