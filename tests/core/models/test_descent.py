"""Gradient descent."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from foldwise.errors import InvalidInputError
from tests.support.fitting import Fit

RANDOM = np.random.default_rng(0)
COLUMNS = {
    "a": RANDOM.normal(50, 10, 300),
    "b": RANDOM.normal(size=300) / 1000,
    "shop": RANDOM.choice(list("xyz"), 300),
}
SIGNAL = COLUMNS["a"] / 10 - 500 * COLUMNS["b"] + (COLUMNS["shop"] == "y") + RANDOM.normal(size=300)
CASES = {
    "squares": ("linear", SIGNAL * 1e6, {}),
    "huber": ("linear", SIGNAL, {"loss": "huber"}),
    "tukey": ("linear", SIGNAL, {"loss": "tukey"}),
    "two classes": ("logistic", SIGNAL > 5, {}),
    "three classes": ("logistic", np.digitize(SIGNAL, [4.5, 6]), {}),
}


@pytest.mark.parametrize("step", [{}, {"step": "constant", "learning_rate": 0.5}, {"restarts": 2}])
@pytest.mark.parametrize("penalty", [{}, {"l2": 0.05, "degree": 2}, {"l1": 0.03}])
@pytest.mark.parametrize("case", CASES)
def test_it_reaches_the_exact_solver_s_fit(case, penalty, step):
    kind, target, options = CASES[case]
    exact, descended = (Fit(kind, COLUMNS, target, **options, **penalty, descent=how) for how in (None, {**step}))
    assert descended.spec["solver"] == "gradient_descent"
    assert_allclose(descended.of_terms("estimate"), exact.of_terms("estimate"), rtol=1e-4, atol=1e-7)
    assert_allclose(descended.of_terms("std_error"), exact.of_terms("std_error"), rtol=1e-4)
    way = descended.explanation.convergence
    assert way.converged
    assert (np.diff(way.losses) <= 1e-14 * way.losses[0]).all()
    assert not descended.codes


def test_a_constant_step_follows_the_textbook_recursion():
    x, y = COLUMNS["a"], SIGNAL
    fit = Fit("linear", {"x": x}, y, descent={"step": "constant", "learning_rate": 0.2, "max_steps": 5})
    explained = np.corrcoef(x, y)[0, 1] ** 2
    expected = y.var() / 2 * (1 - explained + explained * 0.8 ** (2 * np.arange(6)))
    assert_allclose(fit.explanation.convergence.losses, expected)


@pytest.mark.parametrize("case", ["squares", "two classes"])
@pytest.mark.parametrize(
    ("descent", "reason", "code"),
    [
        ({"max_steps": 2}, "step_limit", "not_converged"),
        ({"step": "constant", "learning_rate": 0.01, "tolerance": 0.01}, "no_improvement", "short_of_optimum"),
        ({"step": "constant", "min_move": 0.02}, "small_move", "short_of_optimum"),
        ({"step": "constant", "learning_rate": 50, "max_steps": 200}, "diverged", "not_converged"),
        ({"step": "constant", "learning_rate": 1e12}, "diverged", "not_converged"),
    ],
)
def test_each_early_end_is_named_and_gets_no_tests(case, descent, reason, code):
    kind, target, _ = CASES[case]
    fit = Fit(kind, COLUMNS, target, descent=descent)
    assert fit.explanation.convergence.reason == reason
    assert fit.codes == {code}
    assert np.isfinite(fit.predict()).all()
    assert np.isnan(fit.of_terms("p_value")).all()


def test_it_names_separation_and_collinearity_too():
    fit = Fit("logistic", {"x": np.arange(6), "twice": 2 * np.arange(6)}, [0, 0, 0, 1, 1, 1], solver="gradient_descent")
    assert fit.codes == {"separation", "collinear_features"}
    assert np.isnan(fit.of_terms("estimate")).all()
    assert list(fit.predict()[:, 1] > 0.5) == [False] * 3 + [True] * 3


@pytest.mark.parametrize("options", [{"descent": {}}, {"l1": 0.1}, {"loss": "huber"}])
def test_the_closed_form_is_refused_where_there_is_none(options):
    with pytest.raises(InvalidInputError, match=r"Leave .* out"):
        Fit("linear", COLUMNS, SIGNAL, solver="closed_form", **options)
