"""The lasso and the elastic net, against scikit-learn on standardised columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet, LogisticRegression

from tests.support.fitting import Fit


def problem(n_rows, n_numbers, degree=1):
    random = np.random.default_rng(n_rows)
    numbers = random.normal(size=(n_rows, n_numbers)) + random.normal(size=(n_rows, 1)) + 1
    shop = random.choice(list("abc"), n_rows)
    columns = {f"x{index}": cells * 10.0**index for index, cells in enumerate(numbers.T[:4])}
    columns |= {f"w{index}": cells for index, cells in enumerate(numbers.T[4:])}
    powers = [cells**power for cells in columns.values() for power in range(1, degree + 1)]
    signal = numbers[:, 0] - numbers[:, 1] + (shop == "c") + random.normal(size=n_rows)
    return columns | {"shop": shop}, np.column_stack([*powers, shop == "b", shop == "c"]), signal


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("l1", "l2"), [(0.05, 0), (0.2, 0.3), (1e-3, 0), (50, 0), (1e-4, 0.1)])
@pytest.mark.parametrize(("n_rows", "n_numbers", "degree"), [(200, 4, 1), (200, 2, 3), (30, 50, 1)])
def test_linear(n_rows, n_numbers, degree, l1, l2, intercept):
    columns, matrix, target = problem(n_rows, n_numbers, degree)
    if not intercept:
        del columns["shop"]
        matrix = matrix[:, :-2]
    oracle = ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), fit_intercept=intercept, tol=1e-14, max_iter=10**6)
    oracle.fit(matrix / matrix.std(axis=0), target)
    fit = Fit("linear", columns, target, l1=l1, l2=l2, degree=degree, intercept=intercept)
    slopes = fit.of_terms("estimate")[intercept:]
    assert_allclose(slopes * matrix.std(axis=0), oracle.coef_, atol=1e-6)
    assert list(slopes == 0) == list(oracle.coef_ == 0)
    assert np.isnan(fit.of_terms("std_error")).all()
    assert not fit.codes
    if not l2:
        assert fit.complexity.parameters == pytest.approx(np.count_nonzero(oracle.coef_) + intercept + 1)


@pytest.mark.parametrize(("l1", "l2"), [(0.02, 0), (0.03, 0.05), (5, 0)])
@pytest.mark.parametrize("n_classes", [2, 3, 4])
def test_logistic(n_classes, l1, l2):
    columns, matrix, signal = problem(200, 4)
    target = np.digitize(signal, np.quantile(signal, np.arange(1, n_classes) / n_classes))
    scaled = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    oracle = LogisticRegression(
        C=1 / 200 / (l1 + l2), l1_ratio=l1 / (l1 + l2), solver="saga", tol=1e-12, max_iter=10**5, random_state=0
    )
    # Where every slope is zero, saga stops before its intercept has settled.
    expected = (
        oracle.fit(scaled, target).predict_proba(scaled) if l1 < 1 else np.tile(np.bincount(target) / 200, (200, 1))
    )
    fit = Fit("logistic", columns, target, l1=l1, l2=l2)
    assert_allclose(fit.predict(), expected, atol=1e-6)
    assert not fit.codes


@pytest.mark.parametrize("kind", ["linear", "logistic"])
def test_a_lasso_that_cannot_choose_between_twins_says_so(kind):
    columns, _, signal = problem(200, 2)
    target = signal if kind == "linear" else signal > 0
    fit = Fit(kind, columns | {"twin": 3 * columns["x0"]}, target, l1=0.01)
    assert "'x0', 'twin'." in fit.model.notices[0].message
    assert_allclose(fit.predict(), Fit(kind, columns, target, l1=0.01).predict(), atol=1e-7)


def test_a_ridge_s_parameters_are_the_trace_of_its_hat_matrix():
    columns, matrix, target = problem(200, 4)
    spectrum = np.linalg.eigvalsh(np.corrcoef(matrix.T))
    expected = np.sum(spectrum / (spectrum + 0.5)) + 2
    assert Fit("linear", columns, target, l2=0.5).complexity.parameters == pytest.approx(expected)
