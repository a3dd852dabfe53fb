"""Diagnoses of data whose noise is known."""

import numpy as np
import pytest
from scipy.special import expit

from tests.support.direct_runs import as_cells, run_here

QUICK = {"split": {"kind": "kfold", "folds": 4}, "intervals": {"method": "none"}}
RANDOM = np.random.default_rng(0)
X, Z, NOISE = RANDOM.uniform(-2, 2, 1500), RANDOM.uniform(-2, 2, 1500), RANDOM.normal(0, 0.5, 1500)
WAVE = {"x": X, "z": Z, "y": 2 * np.sin(2 * X) + Z + NOISE}
CHANCE = expit(4 * np.sin(2 * X))
CLASSES = {"x": X, "z": Z, "y": RANDOM.random(1500) < CHANCE}


@pytest.mark.parametrize(("columns", "noise"), [(WAVE, 0.25), (CLASSES, np.mean(CHANCE * (1 - CHANCE)))])
@pytest.mark.parametrize(("depth", "verdict"), [(1, "underfit"), (None, "overfit")])
def test_a_stump_underfits_a_full_tree_overfits_and_the_noise_is_found(columns, noise, depth, verdict):
    result = run_here("diagnosis", columns, model={"kind": "tree", "max_depth": depth}, **QUICK)["result"]
    errors = result["errors"]
    assert result["verdict"] == verdict
    assert errors["noise"] == pytest.approx(noise, rel=0.2)
    assert (errors["bias"] > errors["variance"]) == (verdict == "underfit")
    assert errors["noise"] + errors["bias"] + errors["variance"] == pytest.approx(errors["total"])
    assert errors["algorithmic"] is None


def test_the_true_model_is_balanced_with_the_variance_of_theory(api):
    columns = as_cells({"x": X, "z": Z, "y": X - Z + NOISE})
    run = api.run("diagnoses", data={"columns": columns}, target="y", model={"kind": "linear"})
    result, errors = run["result"], run["result"]["errors"]
    assert result["verdict"] == "balanced"
    assert errors["noise"] == pytest.approx(0.25, rel=0.1)
    assert errors["variance"] == pytest.approx(0.25 * 3 / 1500, rel=0.35)
    assert (errors["bias"], errors["algorithmic"]) == (pytest.approx(0, abs=0.01), 0)
    assert [point["n_train"] for point in result["learning_curve"]] == [135, 270, 540, 810, 1080, 1350]
    assert [point["value"] for point in result["complexity_curve"]] == run["request"]["vary"]["values"]


def test_a_line_through_a_parabola_has_the_bias_of_theory():
    vary = {"parameter": "degree", "values": [1, 2]}
    result = run_here("diagnosis", {"x": X, "y": X**2 + NOISE}, model={"kind": "linear"}, vary=vary, **QUICK)["result"]
    assert result["errors"]["bias"] == pytest.approx(64 / 45, rel=0.1)
    errors = [point["validation"]["value"] for point in result["complexity_curve"]]
    assert errors == pytest.approx([64 / 45 + 0.25, 0.25], rel=0.1)


def test_repeated_rows_give_the_pure_error():
    x = X.round()
    errors = run_here("diagnosis", {"x": x, "y": x**2 + NOISE}, model={"kind": "linear"}, **QUICK)["result"]["errors"]
    assert errors["noise"] == pytest.approx(NOISE.var(), rel=0.05)


def test_a_descent_that_stops_early_loses_what_its_recursion_says():
    model = {"kind": "linear", "descent": {"step": "constant", "learning_rate": 0.1, "max_steps": 5}}
    errors = run_here("diagnosis", {"x": X, "y": X + NOISE}, model=model, **QUICK)["result"]["errors"]
    assert errors["algorithmic"] == pytest.approx(X.var() * 0.9**10, rel=0.1)


@pytest.mark.parametrize("seed", range(4))
def test_a_wild_polynomial_overfits_and_hides_no_noise(seed):
    x, noise = np.random.default_rng(seed).normal(size=(2, 40))
    vary = {"parameter": "degree", "values": [1]}
    result = run_here(
        "diagnosis", {"x": x, "y": x + noise}, model={"kind": "linear", "degree": 10}, vary=vary, **QUICK
    )["result"]
    assert result["verdict"] == "overfit"
    assert result["errors"]["noise"] == pytest.approx(noise.var(), rel=0.5)


def test_a_deep_tree_overfits_where_there_is_little_noise_too():
    x = np.random.default_rng(0).normal(size=(4, 150))
    columns = dict(zip("abcd", x, strict=True)) | {"y": x.sum(axis=0) + NOISE[:150] / 5}
    assert (
        run_here("diagnosis", columns, model={"kind": "tree", "min_samples_leaf": 2}, **QUICK)["result"]["verdict"]
        == "overfit"
    )
