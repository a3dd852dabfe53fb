"""Cross-validation against scikit-learn on the same folds, and the pitfalls of splits."""

import io

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer

from tests.support.direct_runs import run_here
from tests.support.service import codes
from tests.support.shared import pitfall

RANDOM = np.random.default_rng(0)
X, WEIGHTS = RANDOM.normal(size=(120, 2)), RANDOM.uniform(0.5, 2, 120)
NUMBERS = X @ [1, -1] + RANDOM.exponential(2, 120)

# For each metric: scikit-learn's scorer, and the best constant.
PRIOR, MEAN = DummyClassifier(), DummyRegressor()
CASES = {
    "logistic": (
        (NUMBERS > 2.5).astype(int),
        LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-12),
        {"accuracy": ("accuracy", PRIOR), "roc_auc": ("roc_auc", PRIOR), "log_loss": ("neg_log_loss", PRIOR)},
    ),
    "linear": (
        NUMBERS,
        LinearRegression(),
        {
            "r2": ("r2", MEAN),
            "rmse": ("neg_root_mean_squared_error", MEAN),
            "mae": ("neg_mean_absolute_error", DummyRegressor(strategy="median")),
        },
    ),
}


def downloaded(api, run):
    return pl.read_parquet(io.BytesIO(api.get(f"/v1/runs/{run['id']}/predictions?format=parquet").content))


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("split", [{"kind": "kfold", "folds": 4, "repeats": 2}, {"kind": "holdout", "repeats": 3}])
def test_fold_scores_and_the_baseline_equal_scikit_learn(api, kind, split):
    y, oracle, metrics = CASES[kind]
    columns = {"a": X[:, 0].tolist(), "b": X[:, 1].tolist(), "w": WEIGHTS.tolist(), "y": y.tolist()}
    request = {"data": {"columns": columns}, "target": "y", "weight": "w", "metrics": list(metrics)}
    run = api.run("cross-validations", model={"kind": kind}, split=split, **request)
    result = run["result"]
    tests = [part["row"].to_numpy() for part in downloaded(api, run).partition_by("repeat", "fold")]
    folds = [(np.setdiff1d(np.arange(120), test), test) for test in tests]
    assert [(fold["n_train"], fold["n_test"]) for fold in result["folds"]] == [tuple(map(len, f)) for f in folds]

    def score(scorer, model, train, test):
        model.fit(X[train], y[train], sample_weight=WEIGHTS[train])
        value = get_scorer(scorer)(model, X[test], y[test], sample_weight=WEIGHTS[test])
        return -value if scorer.startswith("neg_") else value

    for name, (scorer, constant) in metrics.items():
        scores = [score(scorer, oracle, *fold) for fold in folds]
        assert_allclose([fold["metrics"][name] for fold in result["folds"]], scores)
        assert_allclose(result["metrics"][name]["value"], np.mean(scores))
        assert_allclose(result["metrics"][name]["std"], np.std(scores, ddof=1))
        trained = [score(scorer, oracle, train, train) for train, _ in folds]
        assert_allclose(result["train_metrics"][name]["value"], np.mean(trained))
        assert_allclose(result["baseline"][name], np.mean([score(scorer, constant, *fold) for fold in folds]))


def test_r01_folds_without_a_rare_class_are_null_and_counted(api):
    given, right = pitfall("R01")
    request = {"data": {"columns": {"x": given["x"], "y": given["y"]}}, "target": "y", "model": {"kind": "tree"}}
    run = api.run("cross-validations", split={"kind": "kfold", "folds": given["stratified_folds"]}, **request)
    auc = run["result"]["metrics"]["roc_auc"]
    assert (auc["folds_defined"], auc["value"]) == (right["folds_with_auc"], right["mean_auc_over_defined_folds"])
    assert run["result"]["pooled"]["metrics"]["f1"]["value"] == right["pooled_f1"]
    assert "rare_class" in codes(run)


def test_r03_a_fraction_is_the_decimal_that_was_sent(api):
    given, right = pitfall("R03")
    request = {"data": {"columns": {"y": list(range(given["n_rows"]))}}, "target": "y", "model": {"kind": "baseline"}}
    split = {"kind": "holdout", "test_fraction": given["test_fraction"]}
    (fold,) = api.run("cross-validations", split=split, **request)["result"]["folds"]
    assert (fold["n_train"], fold["n_test"]) == (right["train"], right["test"])


@pytest.mark.parametrize("kind", ["logistic", "tree"])
def test_folds_that_never_train_on_their_own_class_are_warned_of(api, kind):
    request = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": kind}}
    run = api.run(
        "cross-validations", split={"kind": "kfold", "folds": 3, "shuffle": False, "stratify": False}, **request
    )
    assert run["result"]["metrics"]["accuracy"]["value"] == 0
    assert "rare_class" in codes(run)


def test_downloaded_rows_are_places_in_the_dataset(api):
    request = {"data": {"columns": {"y": [None, 1.5, None, 3.5, 4.5]}}, "target": "y", "model": {"kind": "baseline"}}
    run = api.run("cross-validations", split={"kind": "kfold", "folds": 3, "shuffle": False}, **request)
    assert downloaded(api, run).rows() == [(1, 1, 1, 1.5, 4), (3, 1, 2, 3.5, 3), (4, 1, 3, 4.5, 2.5)]


def test_each_fold_s_median_is_of_its_own_training_rows_among_ties():
    y = np.round(NUMBERS, 1)
    run = run_here("cross_validation", {"y": y}, model={"kind": "baseline"}, task="regression")
    fold = run["files"]["predictions"].sort("row")["fold"].to_numpy()
    errors = [np.abs(y[fold == own] - np.median(y[fold != own])).mean() for own in np.unique(fold)]
    assert run["result"]["baseline"]["mae"] == pytest.approx(np.mean(errors), rel=1e-12)
