"""Diagnoses of data whose noise is known."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from benchmarks.intervals.fits import diagnose
from foldwise.reports.context import Context
from foldwise.reports.numbers import number
from foldwise.reports.runs import describe_run
from tests.support.direct_runs import as_cells, run_here
from tests.support.reporting import stored_run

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


@pytest.mark.parametrize("n_rows", [60, 100])
def test_a_regression_with_too_many_terms_overfits_with_the_parts_of_theory(n_rows):
    verdicts, noise, variance = diagnose("linear", n_rows, 30, samples=5)
    assert verdicts["overfit"] == 5
    assert noise == pytest.approx(1, rel=0.3)
    assert variance == pytest.approx(31 / (n_rows - 32), rel=0.35)


@pytest.mark.parametrize(
    ("kind", "n_rows", "n_features"), [("linear", 100, 5), ("linear", 30, 2), ("logistic", 200, 3)]
)
def test_a_well_sized_regression_is_balanced(kind, n_rows, n_features):
    assert diagnose(kind, n_rows, n_features, samples=3)[0]["balanced"] >= 2


def test_the_noise_of_a_wide_regression_is_statsmodels_residual_variance():
    x = np.random.default_rng(0).random((80, 30))
    y = x.sum(axis=1) + NOISE[:80]
    columns = {f"x{index}": cells for index, cells in enumerate(x.T)} | {"y": y}
    errors = run_here("diagnosis", columns, model={"kind": "linear"}, **QUICK)["result"]["errors"]
    assert errors["noise"] == pytest.approx(sm.OLS(y, sm.add_constant(x)).fit().scale)


def test_the_report_says_why_the_parts_have_a_total_of_their_own():
    columns = {name: cells[:100] for name, cells in WAVE.items()}
    run = stored_run("diagnosis", columns, model={"kind": "tree"}, **QUICK)
    total, validation = number(run.result.errors.total), number(run.result.evidence.validation)
    findings = describe_run(run, Context()).findings
    assert f"add up to {total}, not {validation}, because" in findings.remarks[-1]
    assert all(total in tile.notes[0] for tile in findings.tiles)
