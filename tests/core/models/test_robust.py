"""Huber's and Tukey's losses."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from tests.support.fitting import Fit

NORMS = {"huber": sm.robust.norms.HuberT(), "tukey": sm.robust.norms.TukeyBiweight()}


def with_outliers(n_rows=101):
    random = np.random.default_rng(0)
    x = random.normal(size=(n_rows, 2))
    return x, 1 + x @ [2, -3] + random.normal(size=n_rows) + 40 * (np.arange(n_rows) < 10)


@pytest.mark.parametrize("loss", NORMS)
def test_the_table_equals_statsmodels(loss):
    x, y = with_outliers()
    oracle = sm.RLM(y, sm.add_constant(x), NORMS[loss]).fit(tol=1e-13, maxiter=500, conv="coefs")
    fit = Fit("linear", x, y, loss=loss)
    assert_allclose(fit.of_terms("estimate"), oracle.params, rtol=1e-7)
    assert_allclose(fit.of_terms("std_error"), oracle.bse, rtol=1e-6)
    assert fit.explanation.summary["residual_sd"] == pytest.approx(oracle.scale)
    assert fit.explanation.convergence.converged
    assert fit.complexity.aic is None
    assert fit.complexity.undefined


@pytest.mark.parametrize("options", [{}, {"l1": 0.1, "l2": 0.1}])
@pytest.mark.parametrize("loss", NORMS)
def test_a_weight_equals_so_many_copies(loss, options):
    x, y = with_outliers()
    weights = np.arange(len(y)) % 3 + 1
    copied = Fit("linear", x.repeat(weights, axis=0), y.repeat(weights), loss=loss, **options)
    weighted = Fit("linear", x, y, weights, loss=loss, **options)
    assert_allclose(weighted.of_terms("estimate"), copied.of_terms("estimate"), rtol=1e-7)


@pytest.mark.parametrize("solver", [None, "gradient_descent"])
@pytest.mark.parametrize("outlier", [0, 1e3, 1e12])
@pytest.mark.parametrize("loss", NORMS)
def test_an_exact_line_is_found_whatever_one_row_does(loss, outlier, solver):
    x = np.arange(20.0)
    fit = Fit("linear", {"x": x}, 1 + 2 * x + outlier * (x == 7), loss=loss, solver=solver)
    if not fit.codes & {"short_of_optimum", "not_converged"} or solver is None:
        assert_allclose(fit.of_terms("estimate"), [1, 2], atol=1e-4)
    assert "zero_scale" in fit.codes


def test_restarts_escape_the_minimum_in_which_far_outliers_hold_tukey_s_loss():
    random = np.random.default_rng(0)
    x = np.append(random.uniform(0, 5, 70), random.normal(20, 0.5, 30))
    y = np.where(x < 10, 2 * x, 0) + random.normal(0, 0.2, 100)
    held, freed = (Fit("linear", {"x": x}, y, loss="tukey", descent={"restarts": times}) for times in (0, 10))
    assert held.of_terms("estimate")[1] < 0
    assert freed.of_terms("estimate")[1] == pytest.approx(2, abs=0.05)
    first, *others = freed.explanation.convergence.restart_losses
    assert min(others) < 0.7 * first
