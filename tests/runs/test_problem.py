"""What a request to train is refused for at submission, and what it echoes."""

import pytest

COLUMNS = {
    "x": [0.5, 1, 2, 3, 5, 8, 13, 21],
    "shop": ["a", "b", None, "a", "b", "a", "c", "b"],
    "amount": [3.5, 1, 4, 1, 5, 9, 2, 6],
    "paid": ["no", "yes", "no", "no", "yes", "no", "yes", "no"],
    "stars": [1, 2, 3, 1, 2, 3, 1, 2],
    "flag": [True, False] * 4,
    "day": [f"2024-01-0{day}" for day in range(1, 9)],
    "same": ["k"] * 8,
    "empty": [None] * 8,
    "signed": [1, -1] * 4,
    "huge": [1e300, -1.7e308, 1.7e308, 0, 1, 2, 3, 4],
    "tiny": [5e-324, 0, 1e-310, 0, 0, 1e-320, 0, 0],
    "lopsided": [1e50, 1e-300, 1, 1e-20] * 2,
}
REQUEST = {"data": {"columns": COLUMNS}, "target": "paid", "features": ["x", "shop"], "model": {"kind": "tree"}}
LINEAR, LOGISTIC = {"model": {"kind": "linear"}}, {"model": {"kind": "logistic"}}
FOLDS = {"kind": "kfold", "folds": 2}
WIDE = {"columns": {"paid": [0, 1] * 250, **{f"id{i}": [f"r{row}" for row in range(500)] for i in range(9)}}}


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"target": "payed"}, "unknown_column"),
        ({"exclude": ["nothing"]}, "unknown_column"),
        ({"features": ["paid"]}, "target_in_features"),
        ({"features": []}, "no_features"),
        ({"target": "stars"}, "ambiguous_task"),
        ({"target": "same"}, "single_class"),
        ({"target": "empty"}, "missing_values"),
        ({"target": "day"}, "wrong_column_type"),
        ({"target": "huge", **LINEAR}, "value_too_large"),
        ({"task": "regression", **LOGISTIC}, "task_mismatch"),
        ({"model": {"kind": "tree", "criterion": "mse"}, "positive": "yes"}, "task_mismatch"),
        (LINEAR, "wrong_column_type"),
        ({"weight": "signed"}, "invalid_weights"),
        ({"weight": "empty"}, "missing_values"),
        ({"labels": ["yes", "maybe"]}, "unknown_label"),
        ({"threshold": 0.3}, "positive_required"),
        ({"threshold": 3, "positive": "yes"}, "invalid_threshold"),
        ({"target": "stars", "task": "classification", "threshold": 0.3}, "two_classes_required"),
        ({"costs": [{"actual": "yes", "predicted": "no", "column": "shop"}]}, "wrong_column_type"),
        ({"data": WIDE, "features": None, **LOGISTIC}, "too_many_terms"),
        ({"split": {"kind": "kfold", "folds": 9}}, "invalid_split"),
        ({"split": {**FOLDS, "repeats": 2, "shuffle": False}}, "invalid_split"),
        ({"split": {**FOLDS, "stratify": True}, "target": "amount"}, "invalid_split"),
        ({"split": {"kind": "holdout", "test_fraction": 0.9}}, "invalid_split"),
        ({"split": {**FOLDS, "repeats": 5001}}, "run_too_large"),
    ],
)
def test_what_cannot_run_is_refused_at_submission(api, change, code):
    path = "/v1/cross-validations" if "split" in change else "/v1/fits"
    assert api.refused(path, **REQUEST | change)["code"] == code


@pytest.mark.parametrize(
    ("change", "task"),
    [
        ({"features": None, "exclude": ["day"]}, "classification"),
        ({"target": "flag", **LOGISTIC}, "classification"),
        ({"target": "flag", **LINEAR}, "regression"),
        ({"target": "stars", "categorical": ["stars", "x"], "ordinal": True}, "classification"),
        ({"target": "stars", "labels": [3, 2, 1, 0], **LOGISTIC}, "classification"),
        ({"target": "amount", "weight": "stars", "model": {"kind": "baseline"}}, "regression"),
        ({"costs": [{"actual": "yes", "predicted": "no", "column": "amount"}]}, "classification"),
        ({"target": "amount", "features": ["same", "empty", "day", "flag"], **LINEAR}, "regression"),
        ({"target": "amount", "features": ["huge"], **LINEAR}, "regression"),
        ({"features": ["tiny", "huge"], "model": {"kind": "logistic", "l2": 1e100}}, "classification"),
        ({"features": ["tiny", "empty"], **LOGISTIC}, "classification"),
        ({"weight": "lopsided", **LOGISTIC}, "classification"),
        ({"weight": "lopsided", "target": "amount", **LINEAR}, "regression"),
    ],
)
@pytest.mark.parametrize(("collection", "split"), [("fits", {}), ("cross-validations", {"split": FOLDS})])
def test_an_echoed_request_gives_the_same_result(api, change, task, collection, split):
    def outcome(run):
        return run["result"] if split else (run["result"]["train"], run["result"]["model"]["coefficients"])

    first = api.run(collection, **REQUEST | change | split, intervals={"method": "none"})
    again = api.run(collection, **first["request"])
    assert first["request"]["task"] == task
    assert again["request"] == first["request"]
    assert outcome(again) == outcome(first)


def test_columns_with_another_role_are_no_features(api):
    costs = [{"actual": "yes", "predicted": "no", "column": "amount"}]
    run = api.run("fits", **REQUEST | {"features": None, "weight": "stars", "costs": costs, "exclude": ["x"]})
    assert set(COLUMNS) - set(run["result"]["model"]["features"]) == {"paid", "stars", "amount", "x"}
