"""AIC, BIC and the description length."""

from math import log, log2

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import norm

from tests.support.fitting import Fit


def test_each_criterion_mostly_finds_the_degree_of_a_noisy_cubic():
    found = np.zeros(3)
    for seed in range(100):
        random = np.random.default_rng(seed)
        x = random.uniform(-2, 2, 100)
        y = x**3 - 2 * x + random.normal(0, 0.5, 100)
        fits = [Fit("linear", {"x": x}, y, degree=degree).complexity for degree in range(1, 9)]
        found += np.argmin([(fit.aic, fit.bic, fit.mdl.total_bits) for fit in fits], axis=0) == 2
    assert (found > [60, 85, 85]).all()


@pytest.mark.parametrize("scale", [1, 1e-9])
def test_a_weighted_likelihood_is_r_s_at_any_scale(scale):
    x, y, weights = np.random.default_rng(0).uniform(1, 3, (3, 50))
    expected = sm.WLS(y, sm.add_constant(x), weights).fit().llf
    assert Fit("linear", {"x": x}, y, weights * scale).complexity.log_likelihood == pytest.approx(expected)


def test_a_tree_s_bits_are_those_of_the_stated_code():
    fit = Fit("tree", {"x": [1, 1, 2, 2, 3, 3, 4, 5], "z": [0] * 8}, list("aaaabbba"), criterion="gini", max_depth=1)
    complexity, likelihood = fit.complexity, 3 * log(3 / 4) + log(1 / 4)
    assert (complexity.parameters, complexity.aic) == pytest.approx((3, 6 - 2 * likelihood))
    assert complexity.mdl.model_bits == pytest.approx(3 + log2(2) + log2(4) + 2 * log2(8) / 2)
    assert complexity.mdl.data_bits == pytest.approx(-likelihood / log(2))


def test_numbers_are_sent_to_their_own_resolution_in_any_unit():
    y = np.array([1.0, 2, 2, 4, 6])
    cells = norm.cdf(y + 0.5, y.mean(), y.std()) - norm.cdf(y - 0.5, y.mean(), y.std())
    for unit in (1, 1e-6):
        assert Fit("baseline", {}, y * unit).complexity.mdl.data_bits == pytest.approx(-np.log2(cells).sum())


@pytest.mark.parametrize("kind", ["linear", "tree"])
def test_an_exact_fit_has_a_length_but_no_likelihood(kind):
    x = np.arange(10) / 10
    complexity = Fit(kind, {"x": x}, 3 * x + 0.7).complexity
    assert (complexity.log_likelihood, complexity.aic, complexity.mdl.data_bits) == (None, None, 0)
    assert "exact" in complexity.undefined
