"""Robust standard errors against statsmodels, and against refits without each row."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from benchmarks.intervals.fits import survey
from tests.support.direct_runs import run_here
from tests.support.fitting import Fit


def table(n_rows):
    random = np.random.default_rng(0)
    x, weights = random.normal(size=n_rows), random.lognormal(size=n_rows)
    columns = {"a": random.choice(list("pqr"), n_rows), "b": random.choice(list("st"), n_rows), "x": x}
    return columns, x + random.normal(size=n_rows) * np.exp(x / 2), weights


@pytest.mark.parametrize("n_rows", [30, 3000])
@pytest.mark.parametrize("scale", [None, 1, 1e-30, 7e30])
@pytest.mark.parametrize("intercept", [True, False])
def test_least_squares_equals_statsmodels_hc3(n_rows, scale, intercept):
    columns, y, weights = table(n_rows)
    frame, formula = pd.DataFrame(columns | {"y": y}), "y ~ a + b + x + I(x**2)" + " - 1" * (not intercept)
    oracle = smf.wls(formula, frame, weights=weights if scale else 1.0).fit(cov_type="HC3", use_t=True)
    options = {"degree": 2, "intercept": intercept} | ({} if scale else {"standard_errors": "robust"})
    fit = Fit("linear", columns, y, scale and weights * scale, **options)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-9)
    assert_allclose([term.interval[:2] for term in fit.explanation.coefficients], oracle.conf_int(), rtol=1e-7)
    test = oracle.f_test(np.eye(len(oracle.params))[int(intercept) :])
    assert fit.explanation.summary["f_statistic"] == pytest.approx(test.fvalue)
    assert fit.explanation.summary["f_p_value"] == pytest.approx(test.pvalue)
    assert fit.explanation.coefficients[0].interval[2] == "student_t_sandwich"


def test_nearly_collinear_terms_keep_their_digits_and_collinear_ones_are_skipped():
    columns, y, weights = table(200)
    x, z = columns["x"], np.random.default_rng(1).normal(size=200)
    oracle = sm.WLS(y, sm.add_constant(np.column_stack([x, z])), weights).fit(cov_type="HC3")
    fit = Fit("linear", {"x": x, "twice": 2 * x, "near": x + 1e-7 * z}, y, weights)
    assert_allclose(fit.of_terms("std_error")[[0, 2, 3]], [oracle.bse[0], np.nan, oracle.bse[2] * 1e7], rtol=1e-6)
    assert fit.explanation.summary["f_statistic"] == pytest.approx(oracle.fvalue, rel=1e-5)


def test_a_level_of_one_row_has_no_robust_error_and_spoils_no_other():
    columns, y, weights = table(40)
    columns["a"][0] = "z"
    fit = Fit("linear", columns, y, weights)
    oracle = smf.wls("y ~ a + b + x", pd.DataFrame(columns | {"y": y})[1:], weights=weights[1:]).fit(cov_type="HC3")
    assert_allclose(fit.of_terms("std_error"), np.insert(oracle.bse.to_numpy(), 3, np.nan))
    assert "only row" in fit.explanation.coefficients[3].undefined
    assert fit.explanation.summary["f_p_value"] is None


def test_an_exact_fit_has_no_error():
    columns, _, weights = table(40)
    assert (Fit("linear", columns, 0.1 + 3 * columns["x"], weights).of_terms("std_error") == 0).all()


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_logistic_sandwich_sums_one_newton_step_without_each_row(n_classes):
    columns, y, weights = table(150)
    classes = np.digitize(y, [0, 1][: n_classes - 1])
    fit = Fit("logistic", columns, classes, weights)
    design = smf.ols("y ~ a + b + x", pd.DataFrame(columns | {"y": y})).exog
    estimates = fit.of_terms("estimate")
    rows = [sm.MNLogit(np.eye(n_classes), np.tile(x, (n_classes, 1))) for x in design]
    scores = [w * row.score_obs(estimates)[code] for w, row, code in zip(weights, rows, classes, strict=True)]
    hessians = np.array([w * row.hessian(estimates) / n_classes for w, row in zip(weights, rows, strict=True)])
    steps = [np.linalg.solve(hessians.sum(axis=0) - own, score) for own, score in zip(hessians, scores, strict=True)]
    assert_allclose(fit.of_terms("std_error"), np.linalg.norm(steps, axis=0), rtol=1e-7)
    assert fit.explanation.coefficients[0].interval[2] == "wald_sandwich"


@pytest.mark.parametrize("kind", ["linear", "logistic"])
@pytest.mark.parametrize(("weights", "expected"), [([2] * 8, "classical"), ([1, 2] * 4, "robust")])
def test_the_default_follows_the_weights_and_is_echoed(kind, weights, expected):
    columns = {"x": range(8), "y": [0, 1, 1, 0, 0, 1, 1, 1], "w": weights}
    run = run_here("fit", columns, weight="w", model={"kind": kind})
    assert run["request"]["model"]["standard_errors"] == run["result"]["model"]["spec"]["standard_errors"] == expected


def test_intervals_cover_under_survey_weights():
    # At a true 94%, fewer than 51 of 60 has a chance of 0.3%.
    assert survey("linear", "belted", 60)[0].coverage[0] >= 0.85
