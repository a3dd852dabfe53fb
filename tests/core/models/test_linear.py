"""Least squares and ridge against statsmodels, scikit-learn and NIST."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from tests.support.fitting import Fit


def problem(n_rows=80):
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 3))
    return x, x @ [1, -2, 0] + random.normal(size=n_rows), random.integers(1, 5, n_rows)


@pytest.mark.parametrize("n_rows", [6, 80, 9000])
@pytest.mark.parametrize("scale", [1, 1e-30, 7e30])
def test_the_table_equals_weighted_least_squares_at_any_scale_of_weights(n_rows, scale):
    x, y, weights = problem(n_rows)
    fit, oracle = (
        Fit("linear", x, y, weights * scale, standard_errors="classical"),
        sm.WLS(y, sm.add_constant(x), weights).fit(),
    )
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-10)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-10)
    assert_allclose(fit.of_terms("p_value"), oracle.pvalues, rtol=1e-8)
    assert_allclose([term.interval[:2] for term in fit.explanation.coefficients], oracle.conf_int(), rtol=1e-8)


@pytest.mark.parametrize("n_rows", [2, 80])
@pytest.mark.parametrize("l2", [1e-6, 0.3, 1e6])
def test_ridge_equals_scikit_learn_on_standardised_columns(l2, n_rows):
    x, y, weights = problem(n_rows)
    deviations = np.sqrt(np.diag(np.cov(x.T, aweights=weights, ddof=0)))
    oracle = Ridge(l2 * weights.sum(), solver="svd").fit(x / deviations, y, weights)
    fit = Fit("linear", x, y, weights, l2=l2)
    assert_allclose(fit.of_terms("estimate"), [oracle.intercept_, *oracle.coef_ / deviations], rtol=1e-8)
    assert np.isnan(fit.of_terms("p_value")).all()


@pytest.mark.parametrize("n_rows", [10, 1000, 50_000])
def test_an_exact_fit_tests_nothing_against_its_rounding(n_rows):
    x, _, _ = problem(n_rows)
    fit = Fit("linear", x, 0.3 + x @ [0.1, 7, 0])
    assert_allclose(fit.of_terms("estimate"), [0.3, 0.1, 7, 0], atol=1e-13)
    assert (fit.of_terms("std_error") == 0).all()
    assert np.isnan(fit.of_terms("p_value")).all()


def test_more_terms_than_rows_interpolate_and_say_so():
    x, y, _ = problem(3)
    fit = Fit("linear", x, y)
    assert_allclose(fit.predict(), y)
    assert np.isnan(fit.of_terms("estimate")).tolist() == [False, False, False, True]
    assert np.isnan(fit.of_terms("std_error")).all()
    assert fit.codes == {"collinear_features"}
