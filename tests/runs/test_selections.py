"""Selections among ways of fitting."""

import numpy as np
import pytest
from scipy import stats

from foldwise.errors import InvalidInputError
from tests.support.direct_runs import as_cells, run_here
from tests.support.service import codes

RANDOM = np.random.default_rng(1)
X, Z = RANDOM.uniform(-2, 2, (2, 200))
COLUMNS = {"x": X, "z": Z, "y": X**3 - 2 * X + RANDOM.normal(0, 0.5, 200)}
CANDIDATES = [
    {"name": "line", "model": {"kind": "linear"}},
    {"name": "cubic", "model": {"kind": "linear", "degree": 3}, "features": ["x"]},
    {"name": "wide", "model": {"kind": "linear", "degree": 4}},
    {"name": "forest", "model": {"kind": "random_forest", "trees": 10}},
]


@pytest.fixture(scope="module")
def result(api):
    body = {"data": {"columns": as_cells(COLUMNS)}, "target": "y", "metric": "mse", "candidates": CANDIDATES}
    return api.run("selections", **body)["result"]


def fold_errors(candidate):
    own = {field: value for field, value in candidate.items() if field != "name"}
    return np.array(
        [fold["metrics"]["mse"] for fold in run_here("cross_validation", COLUMNS, **own)["result"]["folds"]]
    )


def test_candidates_are_ranked_and_tested_on_the_folds_of_their_own_cross_validations(result):
    errors = {candidate["name"]: fold_errors(candidate) for candidate in CANDIDATES}
    assert [each["name"] for each in result["ranking"]] == sorted(errors, key=lambda name: errors[name].mean())
    assert len(result["pairs"]) == 6
    for pair in result["pairs"]:
        differences = errors[pair["a"]] - errors[pair["b"]]
        assert pair["difference"]["value"] == pytest.approx(differences.mean())
        if pair["b"] != "forest":
            assert pair["test"] == "paired_johnson_t"
            continue
        statistic = differences.mean() / np.sqrt(differences.var(ddof=1) * (1 / 10 + 1 / 9))
        assert (pair["statistic"], pair["p_value"]) == pytest.approx((statistic, 2 * stats.t.sf(abs(statistic), 9)))
    assert result["standard_error"] == pytest.approx(stats.sem(errors[result["best"]]))


def test_the_true_model_is_recommended_and_each_is_described(result):
    ranked = {each["name"]: each for each in result["ranking"]}
    assert result["recommended"] == "cubic"
    assert [ranked[name]["complexity"]["parameters"] for name in ("line", "cubic", "wide")] == [4, 5, 10]
    assert ranked["cubic"]["complexity"]["bic"] < ranked["wide"]["complexity"]["bic"]
    assert (ranked["cubic"]["interpretable"], ranked["forest"]["interpretable"]) == (True, False)
    assert all(each["fit_seconds"] > 0 < each["predict_seconds"] for each in ranked.values())


@pytest.mark.parametrize("split", [{"kind": "holdout"}, {"kind": "leave_one_out"}])
def test_one_fold_is_tested_on_its_rows(split):
    result = run_here("selection", COLUMNS, candidates=CANDIDATES[:2], metric="mse", metrics=["mae"], split=split)[
        "result"
    ]
    (pair,) = result["pairs"]
    assert (result["best"], pair["verdict"], pair["test"]) == ("cubic", "worse", "paired_johnson_t")
    assert result["standard_error"] > 0


def test_a_candidate_whose_score_is_undefined_never_wins():
    candidates = [{"name": kind, "model": {"kind": kind}} for kind in ("baseline", "tree")]
    run = run_here("selection", {"x": X, "y": X + Z > 1}, candidates=candidates, metric="precision")
    assert (run["result"]["best"], run["result"]["recommended"]) == ("tree", "tree")
    assert "undefined_metric" in codes(run)


@pytest.mark.parametrize(
    ("change", "code", "location"),
    [
        ({"candidates": [CANDIDATES[0]] * 2}, "duplicate_name", "candidates"),
        ({"candidates": [CANDIDATES[0] | {"features": ["w"]}]}, "unknown_column", "candidates[0].features[0]"),
        ({"candidates": [CANDIDATES[0] | {"features": ["y"]}]}, "target_in_features", "candidates[0].features"),
        ({"metric": "mean_signed_difference"}, "metric_without_direction", "metric"),
        ({"metric": "accuracy"}, "task_mismatch", "metric"),
        ({"metric": "mes"}, "unknown_metric", "metric"),
    ],
)
def test_refusals(change, code, location):
    with pytest.raises(InvalidInputError) as refusal:
        run_here("selection", COLUMNS, **{"candidates": CANDIDATES, "metric": "mse"} | change)
    assert (refusal.value.code, refusal.value.location) == (code, location)
