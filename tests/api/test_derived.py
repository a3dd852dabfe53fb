"""Partitions, fold columns and rebalanced copies."""

import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.support.service import codes, problem_of

TABLE = pl.DataFrame(
    {
        "row": range(100),
        "day": [date(2024, 1, 1) + timedelta(row // 4) for row in range(100)],
        "shop": [f"00{row % 10}" for row in range(100)],
        "amount": [None if row == 5 else row % 17 for row in range(100)],
        "y": ["yes" if row % 5 == 0 and row < 99 else "no" for row in range(100)],
    }
)


@pytest.fixture(scope="module")
def path(api):
    return f"/v1/datasets/{api.upload(TABLE.write_csv())['id']}"


def table_of(api, dataset):
    return pl.read_parquet(io.BytesIO(api.get(f"/v1/datasets/{dataset['id']}/file?format=parquet").content))


def test_a_partition_is_stratified_and_its_test_half_sealed(api, path):
    halves = api.ok(f"{path}/partitions", target="y", test_fraction=0.25)
    train, test = (table_of(api, halves[side]) for side in ("train", "test"))
    assert pl.concat([train, test]).sort("row").equals(TABLE)
    assert (len(test), (test["y"] == "yes").sum()) == (25, 5)
    assert (halves["train"]["sealed"], halves["test"]["parent_id"]) == (False, path.rpartition("/")[2])
    sealed = halves["test"]["id"]
    assert (
        api.refused("/v1/fits", data={"dataset_id": sealed}, target="y", model={"kind": "tree"})["code"]
        == "sealed_dataset"
    )
    assert api.refused(f"/v1/datasets/{sealed}/folds")["code"] == "sealed_dataset"


@pytest.mark.parametrize(("field", "column"), [("group_by", "shop"), ("order_by", "day")])
def test_a_group_or_a_time_is_never_on_both_sides(api, path, field, column):
    train, test = (table_of(api, half)[column] for half in api.ok(f"{path}/partitions", **{field: column}).values())
    assert not set(train) & set(test)
    assert 30 <= len(test) <= 40
    assert field == "group_by" or train.max() < test.min()


def test_a_repeated_key_gives_the_same_halves_which_outlive_their_parent(each_api):
    path = f"/v1/datasets/{each_api.upload(TABLE.write_csv())['id']}"
    first, second = (each_api.post(f"{path}/partitions", json={}, headers={"Idempotency-Key": path}) for _ in range(2))
    assert (first.status_code, first.json()) == (201, second.json())
    each_api.delete(path)
    assert len(table_of(each_api, first.json()["test"])) == 33


def test_fold_columns_are_the_folds_of_a_cross_validation(api, path):
    split = {"kind": "kfold", "folds": 4, "repeats": 2}
    folded = api.ok(f"{path}/folds", split=split, target="y", seed=3)
    table = table_of(api, folded)
    run = api.run(
        "cross-validations",
        data={"dataset_id": folded["id"]},
        target="y",
        model={"kind": "baseline"},
        split=split,
        seed=3,
    )
    tested = pl.read_csv(api.get(f"/v1/runs/{run['id']}/predictions?format=csv").content).sort("repeat", "row")
    assert table.drop("fold", "fold_2").equals(TABLE)
    assert [*table["fold"], *table["fold_2"]] == tested["fold"].to_list()
    assert api.refused(f"/v1/datasets/{folded['id']}/folds")["code"] == "duplicate_column"


@pytest.mark.parametrize(
    ("kind", "size"), [("undersample", 20), ("oversample", 80), ("smote", 80), ("class_weights", 80)]
)
def test_a_rebalanced_copy_is_even_and_validating_on_it_or_its_parts_warns(api, path, kind, size):
    copy = api.ok(f"{path}/rebalanced", target="y", rebalance={"kind": kind})
    table = table_of(api, copy)
    weights = table["weight"].to_numpy() if kind == "class_weights" else None
    assert np.bincount(table["y"] == "yes", weights).tolist() == [size, size]
    assert set(table.filter(y="yes")["shop"]) == {"000", "005"}
    assert table["day"].dtype == pl.Date
    part = api.ok(f"/v1/datasets/{copy['id']}/partitions")["train"]
    body = {"target": "y", "features": ["amount"], "model": {"kind": "baseline"}, "metrics": ["accuracy"]}
    assert "possible_leakage" in codes(api.run("cross-validations", data={"dataset_id": part["id"]}, **body))
    assert "probabilities_shifted" in codes(api.run("fits", data={"dataset_id": part["id"]}, **body))


@pytest.mark.parametrize(
    ("route", "body", "code"),
    [
        ("partitions", {"target": "why"}, "unknown_column"),
        ("partitions", {"stratify": True}, "invalid_split"),
        ("partitions", {"order_by": "day", "group_by": "shop"}, "invalid_split"),
        ("partitions", {"group_by": "amount"}, "missing_values"),
        ("partitions", {"order_by": "day", "test_fraction": 0.99}, "invalid_split"),
        ("folds", {"split": {"kind": "kfold", "folds": 101}}, "invalid_split"),
        ("rebalanced", {"target": "row", "rebalance": {"kind": "smote"}}, "task_mismatch"),
        (
            "rebalanced",
            {"target": "row", "categorical": ["row"], "rebalance": {"kind": "smote", "correct_priors": True}},
            "invalid_request",
        ),
    ],
)
def test_refusals(api, path, route, body, code):
    assert api.refused(f"{path}/{route}", **body)["code"] == code
    assert problem_of(api.post(f"/v1/datasets/absent/{route}", json=body), 404)["code"] == "dataset_not_found"
