"""Logistic regression against statsmodels and scikit-learn."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

from foldwise.core.models.glm.logistic import Logistic
from tests.support.fitting import Fit, sample_of, settled


def problem(n_classes, n_rows=300):
    random = np.random.default_rng(1)
    x = random.normal(size=(n_rows, 3))
    scores = x @ random.normal(size=(3, n_classes)) + random.gumbel(size=(n_rows, n_classes))
    return x, scores.argmax(axis=1), random.integers(1, 5, n_rows)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("weight", [1, 0.003])
def test_the_table_equals_statsmodels(n_classes, weight):
    x, y, _ = problem(n_classes)
    fit, oracle = Fit("logistic", x, y, np.full(len(y), weight)), sm.MNLogit(y, sm.add_constant(x)).fit(disp=0)
    assert_allclose(fit.of_terms("estimate"), oracle.params.T.ravel(), rtol=1e-8)
    assert_allclose(fit.of_terms("std_error"), oracle.bse.T.ravel(), rtol=1e-8)
    assert_allclose(fit.of_terms("p_value"), oracle.pvalues.T.ravel(), rtol=1e-6)
    assert_allclose(fit.predict(), oracle.predict(), rtol=1e-8)
    assert fit.explanation.convergence.losses[-1] == pytest.approx(-oracle.llf / len(y))
    assert not fit.codes


@pytest.mark.parametrize("scale", [1, 1e-30, 7e30])
def test_classical_errors_take_weights_at_a_mean_of_one(scale):
    x, y, weights = problem(2)
    oracle = sm.GLM(y, sm.add_constant(x), sm.families.Binomial(), var_weights=weights / weights.mean()).fit(tol=1e-13)
    fit = Fit("logistic", x, y, weights * scale, standard_errors="classical")
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-8)
    assert_allclose(fit.of_terms("p_value"), oracle.pvalues, rtol=1e-6)
    assert fit.explanation.coefficients[0].interval[2] == "wald"


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("l2", [1e-9, 1e-6, 0.1])
@pytest.mark.parametrize("repeats_a_column", [False, True])
def test_ridge_equals_scikit_learn_on_standardised_columns(n_classes, l2, repeats_a_column):
    x, y, weights = problem(n_classes)
    x = np.column_stack([x, 3 * x[:, 0]]) if repeats_a_column else x
    deviations = np.sqrt(np.diag(np.cov(x.T, aweights=weights, ddof=0)))
    oracle = LogisticRegression(C=1 / (l2 * weights.sum()), solver="newton-cholesky", tol=1e-13)
    oracle.fit(x / deviations, y, weights)
    fit = Fit("logistic", x, y, weights, l2=l2)
    slopes = oracle.coef_ if n_classes == 2 else oracle.coef_[1:] - oracle.coef_[0]
    assert_allclose(fit.of_terms("estimate").reshape(n_classes - 1, -1)[:, 1:], slopes / deviations, rtol=1e-5)
    assert_allclose(fit.predict(), oracle.predict_proba(x / deviations), atol=1e-8)


@pytest.mark.parametrize("outlier", [1e3, 1e6, 1e9])
def test_an_outlier_on_its_own_side_changes_nothing(outlier):
    x, y, _ = problem(2)
    oracle = sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    fit = Fit("logistic", np.vstack([x, [outlier * np.sign(oracle.params[1]), 0, 0]]), [*y, 1])
    assert not fit.codes
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-5)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-5)


@pytest.mark.parametrize(("rows", "expected"), [([0, 1, 2, 5], [0.75, 0, 0.25]), ([3, 4], [0, 1, 0])])
def test_a_class_absent_from_the_training_rows_gets_probability_zero(rows, expected):
    sample = sample_of({"x": [1] * 6}, list("aaabbc"))
    model = Logistic.fit(sample.take(np.array(rows)), settled("logistic", sample))
    assert_allclose(model.predict(sample.table.features, sample.rows), [expected] * 6)


def large_problem(case):
    random = np.random.default_rng(2)
    x, shop = random.normal(size=(4000, 2)), random.choice(list("abc"), 4000).astype(object)
    scores = np.column_stack([x, shop == "a"]) @ random.normal(size=(3, 3)) + random.gumbel(size=(4000, 3))
    y = scores[:, : 3 if case == "three classes" else 2].argmax(axis=1)
    # None of these rows is among those that the start is fitted to.
    if case == "outlier":
        x[1], x[2], y[1:3] = 1e7, 1e7, (0, 1)
    elif case in ("rare level", "separated level"):
        shop[1:5], y[1:5] = "z", (1, 1, 1, case == "separated level")
    return {"u": x[:, 0], "v": x[:, 1], "shop": shop.astype(str)}, y


@pytest.mark.parametrize("case", ["plain", "three classes", "outlier", "rare level", "separated level", "ridge"])
def test_a_start_from_some_of_the_rows_changes_no_result(case, monkeypatch):
    (columns, y), options = large_problem(case), {"l2": 0.01} if case == "ridge" else {}
    plain = Fit("logistic", columns, y.astype(str), **options)
    for name in ("newton.FEWEST_THINNED", "newton.FEWEST_THINNED_A_TERM", "basis.FEWEST_SPARED"):
        monkeypatch.setattr(f"foldwise.core.models.glm.{name}", 1)
    warm = Fit("logistic", columns, y.astype(str), **options)
    assert warm.explanation.convergence.reason == plain.explanation.convergence.reason
    assert case == "outlier" or warm.explanation.convergence.losses[0] < plain.explanation.convergence.losses[0]
    for name in ("estimate", "std_error"):
        assert_allclose(*(np.array(fit.of_terms(name), dtype=float) for fit in (warm, plain)), rtol=1e-5)
    assert_allclose(warm.predict(), plain.predict(columns), atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_large_fit_equals_statsmodels(n_classes):
    x, y, _ = problem(n_classes, 90_000)
    fit, oracle = Fit("logistic", x, y), sm.MNLogit(y, sm.add_constant(x)).fit(disp=0, tol=1e-12)
    assert_allclose(fit.of_terms("estimate"), oracle.params.T.ravel(), atol=1e-8)


@pytest.mark.parametrize("apart", [0, 1e-7])
def test_a_large_sample_s_weak_column_is_found(apart, monkeypatch):
    monkeypatch.setattr("foldwise.core.models.glm.basis.FEWEST_SPARED", 100)
    x, y, _ = problem(2, 10_000)
    noise = np.random.default_rng(0).normal(size=len(y))
    fit = Fit("logistic", np.column_stack([x, x[:, 0] + apart * noise]), y)
    oracle = sm.Logit(y, sm.add_constant(np.column_stack([x, noise]) if apart else x)).fit(disp=0)
    assert_allclose(fit.predict()[:, 1], oracle.predict(), atol=1e-7)
    assert np.isnan(fit.of_terms("estimate")[-1]) == (not apart)
