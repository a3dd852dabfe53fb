"""Cross-validation under the splits that go by a column or leave one out, and with rebalancing."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise.errors import InvalidInputError
from tests.support.direct_runs import as_cells, run_here
from tests.support.service import codes
from tests.support.shared import published, shared_table

RANDOM = np.random.default_rng(0)
X, SHOP, PART = RANDOM.normal(size=200), RANDOM.integers(3, size=200), np.arange(200) % 4
SIGNAL = X + SHOP + RANDOM.normal(size=200)
GAPS = [None if row % 11 == 0 else x for row, x in enumerate(X.tolist())]
COLUMNS = {"x": GAPS, "shop": np.array(list("abc"))[SHOP], "part": PART, "y": SIGNAL > 2.2}
PREDEFINED, LEAVE_ONE_OUT = {"kind": "predefined", "column": "part"}, {"kind": "leave_one_out"}


@pytest.mark.parametrize(
    ("body", "estimator", "metric", "scoring"),
    [
        ({"model": {"kind": "linear", "l1": 0.05, "l2": 0.05}}, ElasticNet(0.1, tol=1e-12), "r2", "r2"),
        (
            {"model": {"kind": "logistic", "l2": 0.1}},
            LogisticRegression(C=1 / 15, tol=1e-12),
            "brier",
            "neg_brier_score",
        ),
        (
            {"model": {"kind": "logistic"}, "rebalance": {"kind": "class_weights"}},
            LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-12),
            "recall",
            "recall",
        ),
    ],
)
def test_predefined_folds_equal_a_scikit_learn_pipeline(api, body, estimator, metric, scoring):
    y = SIGNAL if metric == "r2" else COLUMNS["y"]
    run = api.run(
        "cross-validations", data={"columns": as_cells(COLUMNS | {"y": y})}, target="y", split=PREDEFINED, **body
    )
    encode = make_column_transformer((SimpleImputer(), [0]), (OneHotEncoder(drop="first", sparse_output=False), [1]))
    x = np.column_stack([np.array(GAPS, dtype=float), SHOP])
    pipeline = make_pipeline(encode, StandardScaler(), estimator)
    expected = cross_validate(pipeline, x, y, cv=PredefinedSplit(PART), scoring=scoring)["test_score"]
    assert_allclose([fold["metrics"][metric] for fold in run["result"]["folds"]], np.abs(expected), rtol=1e-6)
    assert run["request"]["features"] == ["x", "shop"]
    assert ("probabilities_shifted" in codes(run)) == ("rebalance" in body)


@pytest.mark.parametrize("degree", range(1, 6))
def test_leave_one_out_on_auto_gives_the_published_errors(degree):
    columns = shared_table("auto.csv")["mpg", "horsepower"].to_dict()
    run = run_here("cross_validation", columns, "mpg", model={"kind": "linear", "degree": degree}, split=LEAVE_ONE_OUT)
    mse = run["result"]["metrics"]["mse"]
    assert mse["value"] == pytest.approx(
        float(published()["published"]["auto_loocv"]["values"][f"loocv_mse.{degree}"]), abs=5e-6
    )
    assert mse["interval"]["lower"] < mse["value"] < mse["interval"]["upper"]
    assert run["files"]["folds"]["mse"].mean() == pytest.approx(mse["value"])


@pytest.mark.parametrize("x", [X[:30], GAPS[:30]])
def test_the_hat_matrix_equals_a_refit_for_each_row(x):
    columns = {
        "x": x,
        "shop": ["lonely", *COLUMNS["shop"][1:30]],
        "w": 1 + PART[:30],
        "y": SIGNAL[:30],
        "row": range(30),
    }
    body = {"model": {"kind": "linear", "degree": 2}, "features": ["x", "shop"], "weight": "w", "metrics": ["mse"]}
    quick, plain = (
        run_here("cross_validation", columns, split=split, **body)
        for split in (LEAVE_ONE_OUT, {"kind": "predefined", "column": "row"})
    )
    assert_allclose(quick["files"]["predictions"]["predicted"], plain["files"]["predictions"]["predicted"], rtol=1e-9)
    assert "unseen_category" in codes(quick)


def test_leave_one_out_ranks_nothing():
    columns = {"x": X[:40], "y": SIGNAL[:40] > 1}
    result = run_here("cross_validation", columns, model={"kind": "tree"}, split=LEAVE_ONE_OUT)["result"]
    for metrics in (result["metrics"], result["pooled"]["metrics"]):
        assert all("leave-one-out" in metrics[name]["undefined"] for name in ("roc_auc", "average_precision", "ks"))
    assert result["pooled"]["curves"]["roc"] is None
    assert np.mean([fold["metrics"]["accuracy"] for fold in result["folds"]]) == result["metrics"]["accuracy"]["value"]


def test_groups_keep_twins_from_flattering_a_tree():
    columns = {"x": X.repeat(3), "person": np.arange(200).repeat(3), "y": (PART % 2).repeat(3)}
    mixed, grouped = (
        run_here("cross_validation", columns, features=["x"], model={"kind": "tree"}, split=split, metrics=["accuracy"])
        for split in ({"kind": "kfold"}, {"kind": "kfold", "group_by": "person"})
    )
    assert mixed["result"]["metrics"]["accuracy"]["value"] > 0.95
    assert grouped["result"]["metrics"]["accuracy"]["value"] < 0.6
    assert grouped["result"]["pooled"]["metrics"]["accuracy"]["interval"]["method"] == "cluster_wilson"
    assert "overfitting" in codes(grouped)


@pytest.mark.parametrize("kind", ["undersample", "oversample", "smote", "class_weights"])
@pytest.mark.parametrize("model", [{"kind": "logistic"}, {"kind": "tree", "max_depth": 1}, {"kind": "baseline"}])
def test_correct_priors_brings_a_stored_model_s_probabilities_back(api, model, kind):
    data, share = {"columns": as_cells(COLUMNS)}, COLUMNS["y"].mean()
    for corrected, near in [(False, lambda p: p > share + 0.08), (True, lambda p: abs(p - share) < 0.05)]:
        rebalance = {"kind": kind, "correct_priors": corrected}
        run = api.run("fits", data=data, target="y", model=model, rebalance=rebalance, intervals={"method": "none"})
        reply = api.ok(f"/v1/models/{run['result']['model_id']}/predictions", data=data)
        assert near(np.mean(reply["probabilities"]["true"]))
        assert all(term["p_value"] is None for term in run["result"]["model"]["coefficients"] or ())
        assert run["result"]["model"]["complexity"]["aic"] is None


@pytest.mark.parametrize(
    ("split", "code", "location"),
    [
        ({"kind": "kfold", "group_by": "shop"}, "invalid_split", "split.folds"),
        ({"kind": "kfold", "group_by": "x"}, "missing_values", "split.group_by"),
        ({"kind": "holdout", "group_by": "y"}, "invalid_split", "split.group_by"),
        ({"kind": "predefined", "column": "prat"}, "unknown_column", "split.column"),
        ({"kind": "time_series", "order_by": "shop"}, "wrong_column_type", "split.order_by"),
        ({"kind": "time_series", "order_by": "part"}, "invalid_split", "split.folds"),
        ({"kind": "time_series", "order_by": "part", "folds": 3, "gap": 1}, "invalid_split", "split.gap"),
    ],
)
def test_impossible_splits_are_refused(split, code, location):
    with pytest.raises(InvalidInputError) as refusal:
        run_here("cross_validation", COLUMNS, model={"kind": "tree"}, split=split)
    assert (refusal.value.code, refusal.value.location) == (code, location)
