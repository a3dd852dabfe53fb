import io
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.tables import arrow_file, cells, parquet, pyarrow_parquet, read, refusal, warnings

SIGNED = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Int128)
UNSIGNED = (pl.UInt8, pl.UInt16, pl.UInt32, pl.UInt64, pl.UInt128)
NOON = pl.Series([datetime(1969, 7, 1, 12), None])
# Each column as it is written, and its cells as they must be read.
COLUMNS = {
    **{str(t): (pl.Series([100, None], dtype=t), [100, None]) for t in SIGNED + UNSIGNED},
    **{str(t): (pl.Series([0.25, float("nan")], dtype=t), [0.25, None]) for t in (pl.Float16, pl.Float32, pl.Float64)},
    **{unit: (NOON.dt.cast_time_unit(unit), ["1969-07-01T12:00:00Z", None]) for unit in ("ms", "us", "ns")},
    "zoned": (NOON.dt.replace_time_zone("Asia/Tokyo"), ["1969-07-01T03:00:00Z", None]),
    "finer": (pl.Series([1001, None]).cast(pl.Datetime("ns")), ["1970-01-01T00:00:00.000001Z", None]),
    "date": (pl.Series([date.min, date.max]), ["0001-01-01", "9999-12-31"]),
    "time": (pl.Series([time(1, 2, 3), time(1, 2, 3, 456)]), ["01:02:03", "01:02:03.000456"]),
    "long": (pl.Series([2**53 + 1, 1]), [2**53 + 1, 1]),
    "longer": (pl.Series([2**64 - 1, 1], dtype=pl.UInt64), [str(2**64 - 1), "1"]),
    "decimal": (pl.Series([Decimal("0.10"), Decimal("-12.34")]), [0.1, -12.34]),
    "whole decimal": (pl.Series([Decimal(2**53 + 1), None]), [2**53 + 1, None]),
    "long decimal": (pl.Series([Decimal(2**53 + 1), Decimal("0.5")]), [f"{2**53 + 1}.0", "0.5"]),
    "boolean": (pl.Series([True, None]), [True, None]),
    "string": (pl.Series([" x ", ""]), [" x ", None]),
    "binary": (pl.Series(["é".encode(), b""]), ["é", None]),
    "numerals": (pl.Series(["1.5", "2"]), ["1.5", "2"]),
    "categorical": (pl.Series(["b", "a"], dtype=pl.Categorical), ["b", "a"]),
    "enum": (pl.Series(["b", None], dtype=pl.Enum(["a", "b"])), ["b", None]),
    "null": (pl.Series([None, None]), [None, None]),
    **{name: (pl.Series([1, 2]), [1, 2]) for name in ("*", "^a$", "a\0")},
}


@pytest.fixture(scope="module")
def table():
    return read(parquet({name: written for name, (written, _) in COLUMNS.items()}))


def test_every_flat_type_is_read(table):
    assert cells(table) == {name: expected for name, (_, expected) in COLUMNS.items()}


def test_what_is_not_read_as_it_looks_gets_a_warning(table):
    said = warnings(table)
    assert set(said) == {"numbers_read_as_text", "times_rounded"}
    assert all(f"'{name}'" in said["numbers_read_as_text"] for name in ("longer", "long decimal", "numerals"))
    assert "'finer'" in said["times_rounded"]


@pytest.mark.parametrize(
    ("column", "code", "said"),
    [
        (pl.Series([1, float("-inf")], strict=False), "infinite_value", "row 1"),
        (pl.Series([0, 2**31 - 1], dtype=pl.Int32).cast(pl.Date), "date_out_of_range", "row 1"),
        (pl.Series([0, -(2**62)]).cast(pl.Datetime("ms", "Asia/Tokyo")), "date_out_of_range", "row 1"),
        (pl.Series([timedelta(1)]), "unsupported_column", "Duration"),
        (pl.Series([b"\xff"]), "unsupported_column", "Binary"),
        (pl.Series([[1], [1, 2]]), "unsupported_column", "1 item in row 0 (counting from 0), and 2 in row 1"),
        (pl.Series([[[1]]]), "unsupported_column", "items are of type List"),
        (pl.Series([[{"x": 1}]]), "unsupported_column", "items are of type Struct"),
        (pl.Series([{"x": b"\xff"}]), "unsupported_column", "`exclude_columns=a.x`"),
        (pl.Series([[1.0, float("inf")]]), "infinite_value", "'a[1]' is infinite in row 0"),
        (pl.Series([], dtype=pl.Int8), "empty_table", "no rows"),
    ],
)
def test_a_column_that_cannot_be_kept_is_refused(column, code, said):
    error = refusal(parquet({"a": column}))
    assert error.code == code
    assert said in error.message


FAR_TIMES = [datetime.max, datetime.min, datetime(1600, 1, 1), datetime(2024, 5, 6, 7, 8, 9, 123456), None]
FAR_CELLS = [
    "9999-12-31T23:59:59.999999Z",
    "0001-01-01T00:00:00Z",
    "1600-01-01T00:00:00Z",
    "2024-05-06T07:08:09.123456Z",
]


def test_int96_times_keep_their_years():
    times = pa.array(FAR_TIMES, pa.timestamp("us"))
    columns = {"t": times, "s": pa.StructArray.from_arrays([times], ["t"]), "n": range(5)}
    # Spark stores no Arrow schema, which would tell the unit.
    table = read(pyarrow_parquet(columns, use_deprecated_int96_timestamps=True, store_schema=False))
    assert (cells(table), table.notices) == ({"t": [*FAR_CELLS, None], "s.t": [*FAR_CELLS, None], "n": [*range(5)]}, [])


def test_nanoseconds_before_1970_are_cut_off_too():
    table = read(parquet({"t": pl.Series([-1]).cast(pl.Datetime("ns"))}))
    assert cells(table) == {"t": ["1969-12-31T23:59:59.999999Z"]}


@pytest.mark.parametrize("write", [pyarrow_parquet, arrow_file])
@pytest.mark.parametrize("zone", ["+05:30", "-03:30", "+01:00"])
@pytest.mark.parametrize("unit", ["s", "ns"])
def test_a_zone_may_be_an_offset(write, zone, unit):
    moment = datetime.fromisoformat("2024-05-06T07:00:00Z")
    assert cells(read(write({"t": pa.array([moment], pa.timestamp(unit, zone))}))) == {"t": ["2024-05-06T07:00:00Z"]}


@pytest.mark.parametrize(
    ("column", "options"),
    [
        (pa.array([Decimal(1)], pa.decimal256(50, 2)), {}),
        (pa.array([b"ab"], pa.binary(2)), {"use_dictionary": False, "column_encoding": {"a": "DELTA_BYTE_ARRAY"}}),
    ],
)
def test_a_valid_column_that_polars_cannot_read_is_named_and_can_be_left_out(column, options):
    content = pyarrow_parquet({"n": [1], "a": column, "m": [2]}, **options)
    assert "Column 'a' has a type or an encoding that the reader lacks" in refusal(content).message
    assert cells(read(content, exclude_columns=["a"])) == {"n": [1], "m": [2]}


@pytest.mark.parametrize(
    "column", [pa.array([[1]], pa.list_view(pa.int8())), pa.array([(1, 2, 3)], pa.month_day_nano_interval())]
)
def test_a_valid_file_that_polars_cannot_open_is_not_called_damaged(column):
    assert "that the reader lacks" in refusal(arrow_file({"a": column})).message


def test_two_columns_of_one_name_are_named():
    pq.write_table(pa.table([[1], [2]], names=["a", "a"]), buffer := io.BytesIO())
    error = refusal(buffer.getvalue())
    assert (error.code, "'a'" in error.message) == ("duplicate_column", True)


def test_a_truncated_file_is_refused():
    whole = parquet({"a": range(100)})
    for length in (6, len(whole) // 2, len(whole) - 1):
        assert "Parquet" in refusal(whole[:length]).message


def test_options_for_csv_are_refused():
    error = refusal(parquet({"a": [1]}), header=False)
    assert (error.code, error.location) == ("invalid_option", "header")


def test_the_options_about_columns_apply():
    content = parquet({"a": [1.0, -999.0], "b": ["1,5", "2"], "c": ["x.", "?"], "d": [date(2024, 1, 2), None]})
    options = {"column_types": ["w:text", "x:number", "z:text"], "strip_suffix": ["y:."], "missing": ["-999", "?"]}
    table = read(content, column_names=list("wxyz"), **options)
    assert cells(table) == {"w": ["1", None], "x": [1.5, 2], "y": ["x", None], "z": ["2024-01-02", None]}
