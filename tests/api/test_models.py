"""Stored models: what they predict, how they decide, and their life in the store."""

import io

import numpy as np
import polars as pl
import pytest

from tests.support.service import codes, problem_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=90)
COLUMNS = {
    "x": [None if cell > 1.5 else cell for cell in X.tolist()],
    "shop": RANDOM.choice(["007", "$array", "é", None], 90).tolist(),
    "amount": RANDOM.uniform(0, 9, 90).tolist(),
    "fraud": np.where(X + RANDOM.normal(size=90) > 0.5, "yes", "no").tolist(),
}
DATA = {"columns": COLUMNS}
EITHER_TASK = ("baseline", "tree", "random_forest", "gradient_boosting")
LOGISTIC = {"kind": "logistic"}
COSTS = [{"actual": "yes", "predicted": "no", "column": "amount"}]


def fit(api, model=LOGISTIC, target="fraud", **options):
    run = api.run("fits", data=DATA, target=target, features=["x", "shop"], model=model, **options)
    return run, f"/v1/models/{run['result']['model_id']}"


def table(response):
    assert response.is_success, response.text
    return pl.read_parquet(io.BytesIO(response.content))


@pytest.mark.parametrize(
    ("model", "target"),
    [
        *[({"kind": kind}, target) for kind in EITHER_TASK for target in ("fraud", "amount")],
        ({"kind": "logistic"}, "fraud"),
        ({"kind": "logistic", "degree": 2, "intercept": False, "l1": 0.01}, "fraud"),
        ({"kind": "linear", "degree": 3, "loss": "huber"}, "amount"),
    ],
)
def test_a_stored_model_predicts_the_bits_of_its_fit_in_any_batch(api, model, target):
    run, path = fit(api, model, target)
    trained = table(api.get(f"/v1/runs/{run['id']}/predictions?format=parquet")).drop("row", "repeat", "fold", "actual")
    assert table(api.post(f"{path}/predictions/file?format=parquet", json={"data": run["request"]["data"]})).equals(
        trained
    )
    for row in (0, COLUMNS["x"].index(None), COLUMNS["shop"].index(None), COLUMNS["shop"].index("007")):
        reply = api.ok(f"{path}/predictions", data={"rows": [{name: COLUMNS[name][row] for name in ("shop", "x")}]})
        outputs = [reply["labels"] or reply["values"], *(reply["probabilities"] or {}).values()]
        assert tuple(cell for (cell,) in outputs) == trained.row(row)


@pytest.mark.parametrize(
    ("stored", "asked", "is_yes"),
    [
        ({}, {}, lambda p: p > 0.5),
        ({"positive": "yes", "threshold": 0.2}, {}, lambda p: p > 0.2),
        ({"positive": "no", "threshold": 0.2}, {}, lambda p: 1 - p <= 0.2),
        ({"costs": COSTS}, {}, lambda p: p * COLUMNS["amount"] > 1 - p),
        ({"costs": COSTS, "positive": "yes"}, {"threshold": 0.7}, lambda p: p > 0.7),
    ],
)
def test_a_model_decides_by_its_stored_rule(api, stored, asked, is_yes):
    run, path = fit(api, **stored)
    reply = api.ok(f"{path}/predictions", data=DATA, **asked)
    assert reply["labels"] == np.where(is_yes(np.array(reply["probabilities"]["yes"])), "yes", "no").tolist()
    if not asked:
        accuracy = np.mean(np.array(reply["labels"]) == COLUMNS["fraud"])
        assert run["result"]["train"]["metrics"]["accuracy"]["value"] == pytest.approx(accuracy)


def test_bad_predictions_are_refused(api):
    _, by_cost = fit(api, costs=COSTS)
    _, linear = fit(api, {"kind": "linear"}, "amount")
    row = {"x": 1, "shop": "007"}
    stored = api.upload("x,shop\n1,a\n")["id"]
    for path, body, code in [
        (by_cost, {"data": {"rows": [row]}}, "unknown_column"),
        (by_cost, {"data": {"dataset_id": stored}}, "unknown_column"),
        (by_cost, {"data": DATA, "threshold": 2}, "invalid_threshold"),
        (linear, {"data": DATA, "threshold": 0.5}, "task_mismatch"),
        (linear, {"data": {"dataset_id": "iris"}}, "unknown_column"),
        (linear, {"data": {"dataset_id": stored}, "keep": ["id"]}, "unknown_column"),
        (linear, {"data": {"rows": [row | {"x": "many"}]}}, "wrong_column_type"),
        (linear, {"data": {"rows": [row | {"x": 1.79e308}]}}, "prediction_overflow"),
    ]:
        assert api.refused(f"{path}/predictions", **body)["code"] == code


def test_kept_columns_and_warnings_come_with_json_and_with_files(api):
    _, path = fit(api)
    body = {"data": {"rows": [{"id": "001", "x": 1, "shop": "new"}]}, "keep": ["id"]}
    reply, file = api.ok(f"{path}/predictions", **body), api.post(f"{path}/predictions/file", json=body)
    assert (reply["kept"], codes(reply)) == ({"id": ["001"]}, {"unseen_category"})
    assert file.text.splitlines()[0] == "id,predicted,probability_no,probability_yes"
    assert file.headers["Foldwise-Warnings"] == "unseen_category"


def test_levels_that_look_like_numbers_keep_their_spelling(api):
    columns = {"code": ["1.10", "1.1", "other"], "y": [0.5, 1.5, 2.5]}
    run = api.run("fits", data={"columns": columns}, target="y", model={"kind": "tree"})
    path = f"/v1/models/{run['result']['model_id']}/predictions"
    assert api.ok(path, data={"columns": {"code": ["1.10", "1.1"]}})["values"] == [0.5, 1.5]


def test_a_model_outlives_its_run_until_it_is_deleted(each_api):
    run, path = fit(each_api)
    assert each_api.delete(f"/v1/runs/{run['id']}").status_code == 204
    assert each_api.get(path).json() == run["result"]["model"]
    assert each_api.get("/v1/models").json()["items"][0]["id"] == run["result"]["model_id"]
    assert len(each_api.ok(f"{path}/predictions", data=DATA)["labels"]) == 90
    assert problem_of(each_api.get(f"{path}/tree"), 404)["code"] == "not_a_tree"
    assert each_api.delete(path).status_code == 204
    problem_of(each_api.post(f"{path}/predictions", json={"data": DATA}), 404)
