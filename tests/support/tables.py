"""Tables read from bytes in memory, and taken apart for comparison."""

import io
import tempfile
from pathlib import Path

import polars as pl
import pytest

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables.reading import read_file
from foldwise.tables.writing import to_cells


def read(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options))


def refusal(content, **options):
    with pytest.raises(InvalidInputError) as caught:
        read(content, **options)
    return caught.value


def parquet(columns, **options):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, **options)
    return buffer.getvalue()


def cells(table):
    return {name: to_cells(column) for name, column in table.frame.items()}


def warnings(table):
    return {notice.code: notice.message for notice in table.notices}
