"""What linear and logistic fits say of units, collinear columns and separated classes."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.optimize import linprog

from tests.support.fitting import Fit

ORACLES = {"linear": lambda y, x: sm.OLS(y, x).fit(), "logistic": lambda y, x: sm.Logit(y, x).fit(disp=0)}
both_kinds = pytest.mark.parametrize("kind", ORACLES)


def problem(seed=0, n_rows=200):
    random = np.random.default_rng(seed)
    # On a binary grid, so that the sums below are exact.
    x = np.round(random.normal(size=(n_rows, 3)) * 256) / 256
    return x, (x @ [1, -1, 0.5] + random.logistic(size=n_rows) > 0).astype(int)


@both_kinds
@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1, 1e12), (1e-200, 0), (1e200, 0), (4e307, 0)])
def test_units_change_no_slope_or_test(kind, scale, offset):
    x, y = problem()
    fit, oracle = Fit(kind, x * scale + offset, y), ORACLES[kind](y, sm.add_constant(x))
    assert_allclose(fit.of_terms("estimate")[1:] * scale, oracle.params[1:], rtol=1e-8)
    assert_allclose(fit.of_terms("p_value")[1:], oracle.pvalues[1:], rtol=1e-6)


@both_kinds
@pytest.mark.parametrize("l2", [0, 0.1])
def test_a_weight_equals_so_many_copies(kind, l2):
    x, y = problem()
    weights = np.arange(len(y)) % 4
    columns = {"a": np.where(x[:, 0] > 1, np.nan, x[:, 0]), "b": np.digitize(x[:, 1], [-0.5, 0.5]).astype(str)}
    copies = {name: cells.repeat(weights) for name, cells in columns.items()}
    expected = Fit(kind, copies, y.repeat(weights), l2=l2).of_terms("estimate")
    assert_allclose(Fit(kind, columns, y, weights, l2=l2).of_terms("estimate"), expected, rtol=1e-8)


REDUNDANT_LAST = {
    "constant": lambda a, b: [a, b, 0 * a + 0.1],
    "constant but for rounding": lambda a, b: [a, b, (a + 0.1) - a + 50],
    "all missing": lambda a, b: [a, b, a * np.nan],
    "a sum": lambda a, b: [a, b, 0.1 * a + 0.7 * b + 3],
    "offset later": lambda a, b: [a / 3, b, a / 3 + 1e9],
    "offset earlier": lambda a, b: [a / 3 + 1e9, b, a / 3],
    "a duration": lambda a, b: [1.7e9 + 1e7 * a, 1.7e9 + 1e7 * a + b / 3, b / 3],
    "a small difference": lambda a, b: [a, a + 1e-4 * b, b],
}


@both_kinds
@pytest.mark.parametrize("case", REDUNDANT_LAST)
def test_the_later_of_collinear_columns_is_null(kind, case):
    for seed in range(10):
        x, y = problem(seed)
        fit = Fit(kind, np.column_stack(REDUNDANT_LAST[case](x[:, 0], x[:, 1])), y)
        assert fit.codes == {"collinear_features"}
        assert np.isnan(fit.of_terms("estimate")).tolist() == [False, False, False, True]
        expected = ORACLES[kind](y, sm.add_constant(x[:, :2])).predict()
        assert_allclose(fit.predict().reshape(len(y), -1)[:, -1], expected, atol=1e-5)


@both_kinds
@pytest.mark.parametrize("gap", [2.0**-8, 2.0**-17, 2.0**-24, 2.0**-30])
@pytest.mark.parametrize("twin", ["number", "level"])
def test_a_nearly_collinear_column_is_estimated(kind, gap, twin):
    x, y = problem()
    x[:, 0] = x[:, 0] > 0
    last = x[:, 0] if twin == "number" else x[:, 0].astype(str)
    fit = Fit(kind, {"near": x[:, 0] + gap * x[:, 1], "twin": last, "other": x[:, 2]}, y)
    oracle = ORACLES[kind](y, sm.add_constant(x))
    assert not fit.codes
    assert_allclose(fit.of_terms("estimate")[[1, 3]], oracle.params[2:] / [gap, 1], rtol=1e-5)
    assert_allclose(fit.of_terms("std_error")[[1, 3]], oracle.bse[2:] / [gap, 1], rtol=1e-5)


def is_separable(design, y):
    """Whether some direction raises a row's own class against another, and lowers none (Konis, 2007)."""
    classes = np.eye(y.max() + 1)[:, 1:]
    margins = np.vstack([(classes[y] - other)[:, :, None] * design[:, None] for other in classes])
    margins = margins.reshape(len(margins), -1)
    return -linprog(-margins.sum(axis=0), -margins, np.zeros(len(margins)), bounds=(-1, 1)).fun > 1e-6


def borderline_problem(seed):
    random = np.random.default_rng(seed)
    n_rows, n_classes = random.choice([8, 20, 60, 200]), random.choice([2, 2, 3])
    x = random.standard_t(random.choice([2, 30]), (n_rows, random.integers(1, 4))).round(random.choice([0, 3]))
    level = random.choice(3, n_rows, p=[0.1, 0.6, 0.3]) * random.integers(2)
    scores = x @ random.normal(size=(x.shape[1], n_classes)) * random.choice([0.3, 2, 6])
    y = np.unique((scores + random.gumbel(size=scores.shape)).argmax(axis=1), return_inverse=True)[1]
    weights = random.lognormal(0, random.choice([0, 2]), n_rows)
    columns = {"level": level.astype(str), **{f"x{index}": cells for index, cells in enumerate(x.T)}}
    return columns, np.column_stack([np.eye(3)[level], x]), y, weights


def test_separation_agrees_with_a_linear_program():
    verdicts = {}
    for seed in range(400):
        columns, design, y, weights = borderline_problem(seed)
        if y.any():
            verdicts[seed] = ("separation" in Fit("logistic", columns, y, weights).codes, is_separable(design, y))
    assert [seed for seed, (ours, exact) in verdicts.items() if ours != exact] == []
    assert 100 < sum(exact for _, exact in verdicts.values()) < 300


@pytest.mark.parametrize("seed", [630, 2097, 2442])
def test_newton_recovers_from_a_step_that_overshoots(seed):
    columns, design, y, weights = borderline_problem(seed)
    assert Fit("logistic", columns, y, weights).codes == ({"separation"} if is_separable(design, y) else set())


def test_terms_that_separation_leaves_alone_are_those_of_the_other_rows():
    x, y = problem()
    y[:5] = 1
    fit = Fit("logistic", {"x": x[:, 0], "level": ["rare"] * 5 + ["common"] * 195}, y)
    oracle = ORACLES["logistic"](y[5:], sm.add_constant(x[5:, 0]))
    assert fit.codes == {"separation"}
    assert_allclose(fit.of_terms("estimate"), [*oracle.params, np.nan], rtol=1e-6)
    assert_allclose(fit.of_terms("std_error"), [*oracle.bse, np.nan], rtol=1e-6)


def test_more_terms_than_rows_are_both_collinear_and_separated():
    fit = Fit("logistic", np.random.default_rng(0).normal(size=(6, 20)), [0, 1] * 3)
    assert fit.codes == {"collinear_features", "separation"}
    assert_allclose(fit.predict()[:, 1], [0, 1] * 3, atol=1e-6)
