"""Least squares from sums that folds or replicates share, against a separate fit on each."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from sklearn.linear_model import LinearRegression

from foldwise.core.models.training import Training
from foldwise.core.resampling.bootstrap import Bootstrap
from foldwise.core.resampling.sample import Related
from foldwise.core.resampling.splits import Holdout, KFold
from tests.support.direct_runs import run_here
from tests.support.fitting import sample_of, settled

N_ROWS = 1500


def problem(case="plain", n_rows=N_ROWS):
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(n_rows, 4)), random.normal(size=n_rows)
    weights = random.uniform(0.1, 3, n_rows) * (random.random(n_rows) > 0.1) if case == "weighted" else None
    if case == "nearly collinear":
        x[:, 3] = x[:, 0] + 1e-5 * x[:, 3]
    y = x @ [1, -2, 0.5, 3] + noise * (1e-9 if case == "nearly exact" else 1)
    if case == "far from zero":
        x[:, 1] += 1e7
    if case == "a far first row":
        x[0, 2] = 1e6
    if case == "a far target":
        y += 1e6
    return x, y, weights


def related_by(way, sample):
    if way == "replicates":
        return Related(sample, [Bootstrap(sample).replicate(number)[0] for number in range(4)])
    splitter, numbers = {"folds": (KFold(5), range(5)), "some folds": (KFold(5), [1, 3]), "holdout": (Holdout(), [0])}[
        way
    ]
    return splitter.relate(sample, list(splitter.make_folds(sample, numbers)))


def fit_together(related, **options):
    fits = Training([settled("linear", related.whole, **options)]).fit_related(related)
    return [next(each).model for each in fits]


every_way = pytest.mark.parametrize("way", ["folds", "some folds", "holdout", "replicates"])


@every_way
@pytest.mark.parametrize(
    ("case", "is_shared"),
    [
        ("plain", True),
        ("weighted", True),
        ("a far target", True),
        ("a far first row", None),
        ("nearly collinear", False),
        ("nearly exact", False),
        ("far from zero", False),
    ],
)
def test_predictions_equal_scikit_learn_and_sums_give_way_where_they_would_lose_digits(way, case, is_shared):
    x, y, weights = problem(case)
    related = related_by(way, whole := sample_of(x, y, weights))
    for sample, model in zip(related.samples, fit_together(related), strict=True):
        oracle = LinearRegression(tol=1e-14).fit(x[sample.rows], y[sample.rows], sample.counts * sample.weights)
        assert_allclose(model.predict(whole.table.features, whole.rows), oracle.predict(x[whole.rows]), 1e-9, 1e-7)
        assert is_shared in (None, model.shared is not None)


@every_way
@pytest.mark.parametrize("options", [{}, {"l2": 0.1}, {"l1": 0.6}, {"solver": "gradient_descent"}], ids=str)
def test_a_model_is_that_of_its_own_fit(way, options):
    related = related_by(way, sample_of(*problem("weighted")))
    training = Training([spec := settled("linear", related.whole, **options)])
    for sample, shared in zip(related.samples, fit_together(related, **options), strict=True):
        own = training.fit_one(sample).model
        assert shared.shared is not None
        assert_allclose(*([term.estimate for term in model.parameters(sample, None)] for model in (shared, own)), 1e-6)
        assert shared.count_parameters(sample, spec) == pytest.approx(own.count_parameters(sample, spec))


@pytest.mark.parametrize("way", ["folds", "holdout"])
@pytest.mark.parametrize("wild", [3.0, 1e8, 1e90])
def test_changing_the_test_rows_changes_no_bit_of_the_model(way, wild):
    x, y, _ = problem()
    related = related_by(way, sample_of(x, y))
    tested, before = related.part_of == 0, fit_together(related)[0]
    x[tested], y[tested] = x[tested] * wild + wild, -wild
    after = fit_together(related_by(way, sample_of(x, y)))[0]
    assert after.shared is not None
    assert_equal(after.to_state(), before.to_state())


@pytest.mark.parametrize("case", ["plain", "weighted", "a far first row", "far from zero"])
@pytest.mark.parametrize("n_rows", [40, N_ROWS])
def test_leaving_one_out_equals_refits(case, n_rows):
    x, y, weights = problem(case, n_rows)
    weights = np.ones(n_rows) if weights is None else weights
    columns = {f"x{index}": cells for index, cells in enumerate(x.T)} | {"y": y, "w": weights}
    body = {"model": {"kind": "linear"}, "split": {"kind": "leave_one_out"}, "weight": "w", "metrics": ["mse"]}
    table = run_here("cross_validation", columns, **body)["files"]["predictions"]
    assert_array_equal(table["row"], np.flatnonzero(weights))
    for row, predicted in table.select("row", "predicted").head(30).iter_rows():
        others = np.arange(n_rows) != row
        oracle = LinearRegression(tol=1e-14).fit(x[others], y[others], weights[others])
        assert predicted == pytest.approx(oracle.predict(x[[row]])[0], rel=1e-9, abs=1e-7)


@pytest.mark.parametrize("n_features", [1, 4, 7, 79, 80])
def test_every_width_of_table_leaves_one_out_alike(n_features):
    random = np.random.default_rng(0)
    x, y = random.normal(5, size=(300, n_features)), random.normal(size=300)
    whole = sample_of(x, y)
    (model,) = fit_together(Related.alone(whole))
    assert model.shared
    predicted = model.leave_each_out(whole)
    for row in (0, 127, 128, 299):
        oracle = LinearRegression().fit(np.delete(x, row, axis=0), np.delete(y, row))
        assert predicted[row] == pytest.approx(oracle.predict(x[[row]])[0], abs=1e-9)


@pytest.mark.parametrize("n_features", [1, 2, 7, 77, 78])
def test_every_width_of_table_is_summed_alike(n_features):
    random = np.random.default_rng(0)
    x, y = random.normal(size=(N_ROWS, n_features)), random.normal(size=N_ROWS)
    related = related_by("folds", sample_of(x, y))
    for sample, model in zip(related.samples, fit_together(related), strict=True):
        expected = LinearRegression().fit(x[sample.rows], y[sample.rows]).predict(x)
        assert model.shared
        assert_allclose(model.predict(sample.table.features, related.whole.rows), expected, atol=1e-10)
