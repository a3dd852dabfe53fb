"""Bootstraps of parameters and of errors."""

import numpy as np
import pytest

from foldwise.core.inference.optimism import point632_plus
from tests.support.direct_runs import run_here
from tests.support.service import codes
from tests.support.shared import published, shared_table

RANDOM = np.random.default_rng(0)
X, NOISE = RANDOM.normal(size=(2, 300))


def test_auto_s_standard_errors_are_the_published_ones(api):
    values = {key: float(value) for key, value in published()["published"]["auto_bootstrap"]["values"].items()}
    data = {"columns": shared_table("auto.csv")["mpg", "horsepower"].to_dict(as_series=False)}
    result = api.run("bootstraps", data=data, target="mpg", model={"kind": "linear"}, metrics=["mse"])["result"]
    for parameter, name in zip(result["parameters"], ["intercept", "horsepower"], strict=True):
        error, interval = values[f"boot_se_islr.{name}"], parameter["interval"]
        assert parameter["estimate"] == pytest.approx(values[f"coef.{name}"], abs=1e-7)
        assert parameter["std"] == pytest.approx(error, rel=0.07)
        assert interval["upper"] - interval["lower"] == pytest.approx(2 * 1.96 * error, rel=0.15)
        assert abs(parameter["bias"]) < error / 5
    assert (result["replicates_used"], result["replicates_failed"]) == (1000, 0)


def test_a_tree_that_learns_noise_by_heart_gets_efron_and_tibshirani_s_values():
    columns = {"x": X, "y": np.arange(300) % 2}
    run = run_here("bootstrap", columns, model={"kind": "tree"}, replicates=100, metrics=["misclassification_rate"])
    expected = {"apparent": 0, "out_of_bag": 0.5, "point632": 0.316, "point632_plus": 0.5, "optimism_corrected": 0.184}
    scores = run["result"]["metrics"]["misclassification_rate"]
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=0.04)
    assert scores["no_information"] == pytest.approx(0.5)


@pytest.mark.parametrize(("out_of_bag", "expected"), [(0.05, 0.0684), (0.3, 0.1 + 0.2 * 0.632 / 0.816), (0.5, 0.5)])
def test_the_632_plus_rule_in_both_directions(out_of_bag, expected):
    assert point632_plus(0.1, out_of_bag, 0.5, "minimize") == pytest.approx(expected)
    assert point632_plus(0.9, 1 - out_of_bag, 0.5, "maximize") == pytest.approx(1 - expected)


def test_least_squares_has_the_optimism_of_mallows():
    columns = {f"x{index}": cells for index, cells in enumerate(RANDOM.normal(size=(9, 300)))} | {"y": NOISE}
    scores = run_here("bootstrap", columns, model={"kind": "linear"}, replicates=400, metrics=["mse"])["result"][
        "metrics"
    ]["mse"]
    assert scores["optimism_corrected"] - scores["apparent"] == pytest.approx(2 * 10 / 300 * NOISE.var(), rel=0.2)


def test_whole_groups_are_drawn_so_copies_add_no_certainty():
    columns = {"person": np.arange(300).repeat(9), "y": NOISE.repeat(9)}
    run = run_here("bootstrap", columns, model={"kind": "baseline"}, group_by="person", replicates=400, metrics=["mse"])
    (mean,) = run["result"]["parameters"]
    assert mean["std"] == pytest.approx(NOISE.std() / 300**0.5, rel=0.1)
    assert mean["interval"]["method"] == "cluster_bootstrap"


def test_totals_are_scaled_to_all_rows():
    costs = [{"actual": True, "predicted": False, "cost": 3}]
    body = {"model": {"kind": "logistic"}, "replicates": 20, "costs": costs}
    scores = run_here("bootstrap", {"x": X, "y": X + NOISE > 0}, **body)["result"]["metrics"]
    for field in ("out_of_bag", "point632_plus", "optimism_corrected"):
        assert scores["total_cost"][field] == pytest.approx(300 * scores["mean_cost"][field])


def test_replicates_that_fail_or_leave_no_test_row_are_counted():
    run = run_here(
        "bootstrap", {"x": [1, 2, 3], "y": [0, 0, 1]}, model={"kind": "tree"}, replicates=540, metrics=["accuracy"]
    )
    result = run["result"]
    # Of the 27 draws, 9 have one class, and 6 have every row.
    assert result["replicates_failed"] == 540 - result["replicates_used"] == pytest.approx(180, abs=35)
    assert result["replicates_without_test_rows"] == pytest.approx(120, abs=35)
    assert (
        result["metrics"]["accuracy"]["replicates_used"]
        == result["replicates_used"] - result["replicates_without_test_rows"]
    )
    assert {"replicates_failed", "replicates_without_test_rows"} <= codes(run)


def test_a_replicate_without_the_reference_level_gives_no_value_to_what_is_measured_from_it():
    shop = ["!", *["(missing)", None] * 20]
    y = [0, *[100, 200] * 20] + X[:41] + NOISE[:41] / 100
    run = run_here("bootstrap", {"shop": shop, "x": X[:41], "y": y}, model={"kind": "linear"}, replicates=100)
    *levels, slope = run["result"]["parameters"]
    assert all(each["std"] < 0.01 and 50 <= each["replicates_used"] < 80 for each in levels)
    assert (len({each["term"] for each in levels}), slope["replicates_used"]) == (3, 100)
    assert "undefined_parameter" in codes(run)
