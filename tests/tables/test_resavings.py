"""Published tables, saved again by polars and openpyxl."""

import gzip
import io
import json

import pytest

from tests.support.shared import shared_table
from tests.support.tables import cells, read, workbook


def written(write, **options):
    write(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


SAVINGS = {
    "german": lambda table: table.write_csv(separator=";", decimal_comma=True, line_terminator="\r\n"),
    "quoted commas": lambda table: table.write_csv(decimal_comma=True),
    "unicode text": lambda table: table.write_csv(separator="\t").encode("utf-16"),
    "gzip": lambda table: gzip.compress(table.write_csv(quote_style="always").encode()),
    "records": lambda table: table.write_json(),
    "columns": lambda table: json.dumps(table.to_dict(as_series=False), indent=1),
    "lines": lambda table: gzip.compress(table.write_ndjson().encode()),
    "parquet": lambda table: gzip.compress(written(table.write_parquet)),
    "arrow": lambda table: written(table.write_ipc, compression="lz4"),
    "arrow stream": lambda table: written(table.write_ipc_stream),
    "xlsx": lambda table: workbook(Data=[["A title"], [], table.columns, *table.rows()]),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("name", ["iris", "penguins", "two_class_example"])
def test_a_resaving_gives_the_clean_table(name, saving):
    table = shared_table(f"{name}.csv")
    expected = table.to_dict(as_series=False)
    if saving == "xlsx":
        # openpyxl writes 16 digits.
        expected = {key: [float(f"{c:.16g}") if isinstance(c, float) else c for c in expected[key]] for key in expected}
    assert list(cells(read(SAVINGS[saving](table))).items()) == list(expected.items())
