"""The cases and data that lie beside the checkout, in `../shared`."""

import json
from pathlib import Path

import polars as pl
import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"


def shared_path(name):
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"needs ../shared/{name}")
    return path


def shared_table(name):
    return pl.read_csv(shared_path(f"data/{name}"), infer_schema_length=None, null_values="NA")


def published():
    return json.loads(shared_path("cases/published.json").read_text())


def pitfall(case_id):
    """Its `input` and its `right` answer."""
    (case,) = (c for c in json.loads(shared_path("cases/pitfalls.json").read_text())["cases"] if c["id"] == case_id)
    return case["input"], case["right"]
