"""Sample sizes, against statsmodels' power functions."""

import math

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.power import TTestPower
from statsmodels.stats.proportion import samplesize_confint_proportion

from foldwise.core.inference.sample_sizes import size_for_difference, size_for_half_width
from tests.support.service import problem_of

PATH = "/v1/sample-sizes"
_rng = np.random.default_rng(0)
NEW, OLD = _rng.uniform(0, 2, (2, 4000))
ERRORS = {"columns": {"y": [0.5] * 4000, "new": (NEW + 0.5).tolist(), "old": (OLD + 0.5).tolist()}}
IRIS = {"data": {"dataset_id": "iris"}, "target": "Petal.Width"}


@pytest.fixture(scope="module")
def comparison(api):
    candidates = [{"name": name, "predicted": name} for name in ("new", "old")]
    body = {"data": ERRORS, "target": "y", "task": "regression", "metrics": ["mae", "rmse"]}
    return api.run("comparisons", **body, candidates=candidates, criteria=[{"metric": "mae"}])["id"]


@pytest.mark.parametrize("effect", [0.01, 0.2, 0.5, 1])
@pytest.mark.parametrize(("confidence", "power"), [(0.95, 0.8), (0.99, 0.95), (0.9, 0.6)])
def test_the_formulas(effect, confidence, power):
    expected = TTestPower().solve_power(effect, alpha=1 - confidence, power=power)
    assert size_for_difference(3, 3 * effect, confidence, power, None) == pytest.approx(expected, abs=0.5, rel=1e-3)
    fixed = size_for_difference(3, 3 * effect, confidence, power, 9)
    assert TTestPower().power(effect, fixed, 1 - confidence, df=9) == pytest.approx(power, abs=1e-3)
    n = size_for_half_width(3, 3 * effect, confidence, None)
    assert stats.t.ppf((1 + confidence) / 2, n - 1) / math.sqrt(n) == pytest.approx(
        effect, rel=0.1 / n + 0.04 * effect**2
    )


def test_a_comparison(api, comparison):
    expected = TTestPower().solve_power(0.02 / np.std(NEW - OLD, ddof=1), alpha=0.05, power=0.9)
    size = api.ok(PATH, run_id=comparison, metric="mae", difference=-0.02, power=0.9)
    assert size == {"n": pytest.approx(expected, rel=0.1), "unit": "rows"}
    size = api.ok(PATH, run_id=comparison, metric="mae", half_width=0.01)
    assert size["n"] == pytest.approx((1.96 * NEW.std() / 0.01) ** 2, rel=0.1)


def test_a_proportion(api):
    data = {"columns": {"y": [0, 1] * 500, "p": [0, 1] * 400 + [1, 0] * 100}}
    run = api.run("evaluations", data=data, target="y", predicted="p")["id"]
    size = api.ok(PATH, run_id=run, metric="accuracy", half_width=0.01)
    assert size == {"n": pytest.approx(samplesize_confint_proportion(0.8, 0.01), rel=0.01), "unit": "rows"}
    assert api.ok(PATH, run_id=run, metric="error_rate", half_width=0.01) == size
    assert api.refused(PATH, run_id=run, metric="accuracy", difference=0.01)["code"] == "no_pair"


def test_groups_are_counted_as_groups(api):
    effects = np.repeat(NEW[:200], 20)
    data = {"columns": {"y": [0.5] * 4000, "p": (effects + 0.5).tolist(), "g": (np.arange(4000) // 20).tolist()}}
    run = api.run("evaluations", data=data, target="y", predicted="p", group_by="g", task="regression", metrics=["mae"])
    size = api.ok(PATH, run_id=run["id"], metric="mae", half_width=0.02)
    assert size == {"n": pytest.approx((1.96 * effects.std() / 0.02) ** 2, rel=0.25), "unit": "groups"}


def test_folds_need_four_times_the_rows_for_half_the_width(api):
    run = api.run("cross-validations", **IRIS, model={"kind": "linear"}, metrics=["mae"])
    interval = run["result"]["metrics"]["mae"]["interval"]
    size = api.ok(PATH, run_id=run["id"], metric="mae", half_width=(interval["upper"] - interval["lower"]) / 4)
    assert size == {"n": pytest.approx(600, rel=0.05), "unit": "rows"}
    candidates = [{"name": kind, "model": {"kind": kind}} for kind in ("linear", "baseline")]
    run = api.run("selections", **IRIS, candidates=candidates, metric="mae")
    interval = run["result"]["pairs"][0]["difference"]["interval"]
    # A difference of the interval's own half is found half of the time.
    size = api.ok(
        PATH, run_id=run["id"], metric="mae", difference=(interval["upper"] - interval["lower"]) / 2, power=0.5
    )
    assert size["n"] == pytest.approx(150, rel=0.1)


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, "invalid_request"),
        ({"difference": 1, "half_width": 1}, "invalid_request"),
        ({"difference": 0}, "invalid_request"),
        ({"difference": 1e-300}, "invalid_sample_size"),
        ({"difference": 1, "power": 80}, "invalid_request"),
        ({"difference": 1, "metric": "rmse"}, "metric_not_scored"),
        ({"half_width": 1, "metric": "nothing"}, "metric_not_scored"),
        ({"half_width": 1, "run_id": "run_lost"}, "run_not_found"),
    ],
)
def test_a_request_that_is_refused(api, comparison, fields, code):
    problem = api.refused(PATH, **{"run_id": comparison, "metric": "mae"} | fields)
    assert problem["code"] == code


def test_a_run_that_is_refused(api):
    perfect = {"data": {"columns": {"y": [0, 1] * 10, "p": [0, 1] * 10}}, "target": "y", "predicted": "p"}
    asked = {"metric": "accuracy", "half_width": 0.01}
    for body in (perfect, perfect | {"intervals": {"method": "none"}}):
        assert api.refused(PATH, run_id=api.run("evaluations", **body)["id"], **asked)["code"] == "no_variance"
    fit = api.run("fits", **IRIS, model={"kind": "baseline"})
    assert api.refused(PATH, run_id=fit["id"], **asked)["code"] == "no_sample_size"
    slow = {"model": {"kind": "random_forest", "trees": 5000}, "split": {"kind": "kfold", "repeats": 100}}
    run_id = api.ok("/v1/cross-validations", **IRIS, **slow)["id"]
    unfinished = api.post(PATH, json={"run_id": run_id, **asked})
    api.ok(f"/v1/runs/{run_id}/cancel")
    assert problem_of(unfinished, 409)["code"] == "run_unfinished"
    assert problem_of(api.post(PATH, json={"run_id": run_id, **asked}), 409)["code"] == "run_without_result"
