"""Powers, and fits without an intercept."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.support.fitting import Fit

RANDOM = np.random.default_rng(0)
X, Z = RANDOM.normal(3, 1, (2, 200))
SHOP = RANDOM.choice(list("abc"), 200)
Y = X - X**2 / 4 + (SHOP == "b") + RANDOM.normal(size=200)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_the_table_and_the_summary_equal_statsmodels(kind, intercept):
    target = Y if kind == "linear" else (Y > 1) * 1
    fit = Fit(kind, {"x": X, "shop": SHOP, "z": Z}, target, degree=2, intercept=intercept)
    terms = {"(intercept)": X * 0 + 1} if intercept else {}
    terms |= {"x": X, "x^2": X**2} | {f"shop={level}": level == SHOP for level in "abc"[intercept:]}
    matrix = np.column_stack([*terms.values(), Z, Z**2])
    oracle = sm.OLS(target, matrix, hasconst=intercept).fit() if kind == "linear" else sm.Logit(target, matrix).fit()
    assert [term.term for term in fit.explanation.coefficients] == [*terms, "z", "z^2"]
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-7)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-6)
    assert fit.complexity.log_likelihood == pytest.approx(oracle.llf)
    if kind == "linear":
        expected = {"r2": oracle.rsquared, "adjusted_r2": oracle.rsquared_adj, "residual_sd": oracle.scale**0.5}
        if intercept:
            expected |= {"f_statistic": oracle.fvalue, "f_p_value": oracle.f_pvalue}
    else:
        expected = {"deviance": -2 * oracle.llf, "null_deviance": -2 * oracle.llnull if intercept else 400 * np.log(2)}
    assert {name: fit.explanation.summary[name] for name in expected} == pytest.approx(expected)


def test_high_powers_of_years_are_not_taken_for_collinear():
    years = np.arange(1990.0, 2030)
    target = np.sin(years / 5)
    fit = Fit("linear", {"year": years}, target, degree=9)
    assert not fit.codes
    assert_allclose(fit.predict(), np.polynomial.Polynomial.fit(years, target, 9)(years), atol=1e-11)


def test_a_power_that_repeats_an_earlier_column_leaves_the_others_right():
    fit = Fit("linear", {"square": X**2, "x": X}, Y, degree=3)
    oracle = sm.OLS(Y, np.column_stack([X**power for power in (0, 2, 4, 6, 1, 3)])).fit()
    assert_allclose(fit.of_terms("estimate"), np.insert(oracle.params, 5, np.nan), rtol=1e-6)


@pytest.mark.parametrize("options", [{}, {"l1": 0.1}, {"l2": 0.1}, {"solver": "gradient_descent"}])
@pytest.mark.parametrize(("kind", "expected"), [("linear", 0), ("logistic", 0.5)])
def test_no_intercept_and_no_usable_term_predicts_zero(kind, expected, options):
    fit = Fit(kind, {"x": [0.0] * 4}, [0, 1, 1, 1], intercept=False, **options)
    assert_allclose(fit.predict(), expected)


@pytest.mark.parametrize("options", [{}, {"intercept": False}, {"l2": 0.1}])
def test_a_column_of_few_values_gets_only_the_powers_that_it_has(options):
    random = np.random.default_rng(0)
    columns = {"flag": random.integers(2, size=60), "three": random.integers(3, size=60), "x": random.normal(size=60)}
    fit = Fit("linear", columns, random.normal(size=60), degree=3, **options)
    terms = [term.term for term in fit.explanation.coefficients if term.term != "(intercept)"]
    assert (terms, fit.codes) == (["flag", "three", "three^2", "x", "x^2", "x^3"], set())
