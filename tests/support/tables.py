"""Tables read from bytes in memory, and taken apart for comparison."""

import io
import json
import tempfile
from pathlib import Path

import openpyxl
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from foldwise.errors import InvalidInputError
from foldwise.schemas.datasets import ReadOptions
from foldwise.settings import Settings
from foldwise.tables.limits import Limits
from foldwise.tables.reading import read_file
from foldwise.tables.writing import to_cells

LIMITS = Limits.of(Settings(min_free_mb=0))


def read(content, limits=LIMITS, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "upload"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options), limits, Path(folder))


def refusal(content, **options):
    with pytest.raises(InvalidInputError) as caught:
        read(content, **options)
    return caught.value


def parquet(columns, **options):
    buffer = io.BytesIO()
    pl.DataFrame(columns).write_parquet(buffer, **options)
    return buffer.getvalue()


def pyarrow_parquet(columns, **options):
    pq.write_table(pa.table(columns), buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def arrow_file(columns):
    table, buffer = pa.table(columns), io.BytesIO()
    with pa.ipc.new_file(buffer, table.schema) as writer:
        writer.write(table)
    return buffer.getvalue()


def json_lines(columns):
    rows = (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
    return "".join(f"{json.dumps(row)}\n" for row in rows).encode()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def cells(table):
    return {name: to_cells(column) for name, column in table.frame.items()}


def warnings(table):
    return {notice.code: notice.message for notice in table.notices}
