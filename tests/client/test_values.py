"""What a caller's frames and arrays become. Nothing here needs a service."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.client.values import by_label, to_inline, to_json
from foldwise.schemas.model_specs import TreeSpec

NAN = float("nan")


def sent(value):
    return json.loads(to_json(value), parse_constant=str)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (np.array([1.5, NAN], dtype="float32"), [1.5, None]),
        (np.array([2**62 + 1, 0]), [2**62 + 1, 0]),
        (np.ma.array([1, 2], mask=[False, True]), [1, None]),
        (np.array(["2024-01-31T08:00", "NaT"], dtype="datetime64[ns]"), ["2024-01-31T08:00:00", None]),
        ([np.True_, np.int8(3), np.float64(NAN), np.str_("a"), pd.NA, pd.NaT], [True, 3, None, "a", None, None]),
        (pd.Series([1, None], dtype="Int64", index=[7, 3]), [1, None]),
        (pd.Series(["007", None]), ["007", None]),
        (pd.Series(["a", None], dtype="category"), ["a", None]),
        (pd.Series([datetime(2024, 1, 31, tzinfo=UTC), None]), ["2024-01-31T00:00:00+00:00", None]),
        (pl.Series([1.0, NAN, None]), [1.0, None, None]),
        (pl.Series([date(2024, 1, 31), None]), ["2024-01-31", None]),
        ((Decimal("2.5"), Decimal(10**17 + 1), Decimal("NaN")), [2.5, 10**17 + 1, None]),
        (range(2), [0, 1]),
    ],
)
def test_a_column(column, cells):
    assert sent(to_inline({"x": column})) == {"columns": {"x": cells}}


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"a": [1.0, NAN], "columns": ["x", "y"]}, index=[9, 4]),
        pl.DataFrame({"a": [1.0, NAN], "columns": ["x", "y"]}),
        pl.LazyFrame({"a": [1.0, NAN], "columns": ["x", "y"]}),
        np.array([(1.0, "x"), (NAN, "y")], dtype=[("a", "f8"), ("columns", "U1")]),
    ],
)
def test_a_table(table):
    assert sent(to_inline(table)) == {"columns": {"a": [1.0, None], "columns": ["x", "y"]}}


def test_rows_and_schema_objects():
    assert sent(to_inline([{"a": NAN, 2: np.int64(1)}])) == {"rows": [{"a": None, "2": 1}]}
    assert sent({"model": TreeSpec(kind="tree", max_depth=2)}) == {"model": {"kind": "tree", "max_depth": 2}}


def test_nan_in_an_option_does_not_become_its_default():
    assert sent({"threshold": np.float64(NAN), "costs": [{"cost": NAN}]}) == {
        "threshold": "NaN",
        "costs": [{"cost": "NaN"}],
    }


def test_probabilities_bind_by_label():
    assert by_label(np.array([[0.25, 0.75]]), np.array([True, False])) == {"true": [0.25], "false": [0.75]}
    assert by_label(pd.DataFrame({1: [0.75], 0: [0.25]}), [0, 1]) == {"1": [0.75], "0": [0.25]}
    for labels in (None, ["a"], ["a", "b", "c"]):
        with pytest.raises(ValueError, match="`labels` that names"):
            by_label(np.array([[0.25, 0.75]]), labels)


@pytest.mark.parametrize(
    ("table", "says"),
    [
        (np.zeros((2, 2)), "columns need names"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "'a' is there more than once"),
        ({1: [0], "1": [0]}, "'1' is there more than once"),
        ({"a": np.array([1], dtype="timedelta64[ns]")}, "duration"),
        ({"a": {1, 2}}, "A set cannot be sent"),
    ],
)
def test_what_cannot_be_sent(table, says):
    with pytest.raises((TypeError, ValueError), match=says):
        to_json(to_inline(table))


def test_the_client_imports_nothing_heavy():
    script = (
        "import sys, foldwise; assert 'httpx' not in sys.modules; from foldwise import Client; "
        "print(*{'numba', 'scipy', 'polars', 'fastapi', 'numpy', 'pandas', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""
