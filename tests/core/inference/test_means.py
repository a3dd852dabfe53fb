"""The intervals and tests that need no resampling, against scipy and statsmodels."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from foldwise.core.classes import ClassSet
from foldwise.core.inference.estimator import estimators_of
from foldwise.core.inference.paired import compare
from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.predictions import ClassPredictions, NumberPredictions


def numbers(errors, **design):
    return NumberPredictions(
        **{"actual": errors + 0.0, "predicted": 0 * errors, "weights": np.ones(len(errors))} | design
    )


def alone(rows, name):
    (estimator,) = estimators_of([rows], confidence=0.95, resamples=500, seed=0)
    return estimator.interval(CATALOGUE[name], estimator.scorer.score(CATALOGUE[name]).value)


def paired(candidates, name, confidence=0.95, **options):
    a, b = estimators_of(candidates, confidence=confidence, resamples=200, seed=0, **options)
    values = [each.scorer.score(CATALOGUE[name]).value for each in (a, b)]
    return None if None in values else compare(a, b, CATALOGUE[name], values[0] - values[1])


def test_a_symmetric_sample_gets_students_interval():
    half = np.random.default_rng(0).normal(size=12)
    errors = 3 + np.concatenate([half, -half])
    bounds = alone(numbers(errors), "mean_signed_difference")
    assert (bounds.lower, bounds.upper) == pytest.approx(stats.ttest_1samp(errors, 0).confidence_interval())
    assert (bounds.method, bounds.standard_error) == ("johnson_t", pytest.approx(stats.sem(errors)))


def test_a_long_tail_moves_its_end_by_johnsons_term():
    errors = np.random.default_rng(1).exponential(size=80)
    students = stats.ttest_1samp(errors, 0).confidence_interval()
    shift = stats.sem(errors) * stats.skew(errors) / np.sqrt(80) * (2 * stats.norm.ppf(0.975) ** 2 + 1) / 6
    signed, loss = (alone(numbers(errors), name) for name in ("mean_signed_difference", "mae"))
    assert (signed.lower, signed.upper) == pytest.approx((students.low, students.high + shift))
    assert (loss.lower, loss.upper) == pytest.approx((students.low + shift / 2, students.high + shift))


def test_weights_get_hc3_and_groups_the_jackknife_of_whole_groups():
    random = np.random.default_rng(2)
    errors, weights, groups = random.normal(size=200), random.lognormal(size=200), random.integers(15, size=200)
    hc3 = sm.WLS(np.abs(errors), np.ones(200), weights).fit(cov_type="HC3").bse[0]
    assert alone(numbers(errors, weights=weights), "mae").standard_error == pytest.approx(hc3, rel=0.01)
    left_out = [np.average(np.abs(errors)[groups != g], weights=weights[groups != g]) for g in range(15)]
    by_groups = alone(numbers(errors, weights=weights, groups=groups), "mae")
    assert by_groups.standard_error == pytest.approx(np.sqrt(14 * np.var(left_out)))


def test_groups_and_periods_together_get_the_two_way_variance():
    random, (groups, periods) = np.random.default_rng(3), np.divmod(np.arange(40 * 30), 30)
    errors = random.normal(size=40)[groups] + random.normal(size=30)[periods] + random.normal(size=1200)
    both = np.column_stack([groups, periods])
    right = sm.OLS(errors, np.ones(1200)).fit(cov_type="cluster", cov_kwds={"groups": both}).bse[0]
    bounds = alone(numbers(errors, groups=groups, periods=periods), "mean_signed_difference")
    assert (bounds.method, bounds.standard_error) == ("two_way_jackknife", pytest.approx(right, rel=0.01))


def test_a_paired_test_is_students_where_the_long_tail_points_away_from_zero():
    random = np.random.default_rng(4)
    b = random.exponential(size=60)
    a = b + random.exponential(size=60) * 0.2 - 0.12
    candidates = [NumberPredictions(actual=np.zeros(60), predicted=own + 1, weights=np.ones(60)) for own in (a, b)]
    tested, right = paired(candidates, "mae"), stats.ttest_rel(a, b)
    assert (tested.statistic, tested.p_value) == pytest.approx((right.statistic, right.pvalue))


def test_mse_rmse_and_r2_have_one_test():
    random = np.random.default_rng(5)
    y = random.lognormal(size=150)
    candidates = [NumberPredictions(actual=y, predicted=y * 0.5 + level, weights=np.ones(150)) for level in (1, 0.6)]
    mse, *others = (paired(candidates, name).p_value for name in ("mse", "rmse", "r2"))
    assert others == pytest.approx([mse, mse], rel=1e-6)


def _two_classifiers(seed):
    random = np.random.default_rng(seed)
    n = int(random.choice([8, 20, 46, 120]))
    y, shared = (random.random(n) < 0.4).astype(int), random.normal(size=n)
    design = [{}, {"groups": np.arange(n) % 6}, {"weights": random.lognormal(size=n)}][seed % 3]
    for skill in (random.uniform(1, 5), random.uniform(0, 2)):
        p = stats.logistic.cdf(skill * (y - 0.5) + shared + random.normal(size=n) * 0.5)
        rows = {"predicted": (p > 0.5) * 1, "probabilities": np.column_stack([1 - p, p]), "weights": np.ones(n)}
        yield ClassPredictions(classes=ClassSet(("0", "1"), 1), actual=y, **rows | design)


@pytest.mark.parametrize("name", ["accuracy", "recall", "f1", "roc_auc", "average_precision", "ks", "log_loss"])
def test_a_p_value_never_contradicts_its_interval(name):
    found = set()
    for seed in range(60):
        confidence = (0.8, 0.95, 0.99, 0.95)[seed % 4]
        tested = paired(list(_two_classifiers(seed)), name, confidence, always_resample=seed % 5 == 0)
        if tested and tested.bounds:
            found.add(is_found := tested.p_value < 1 - confidence)
            assert is_found != (tested.bounds.lower <= 0 <= tested.bounds.upper), seed
    assert found == {True, False}


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "log_loss"])
def test_a_model_does_not_differ_from_itself(name):
    a, _ = _two_classifiers(4)
    tested = paired([a, replace(a)], name)
    assert (tested.bounds.lower, tested.bounds.upper, tested.p_value) == (0, 0, 1)


@pytest.mark.parametrize("name", ["accuracy", "recall", "f1", "kappa"])
@pytest.mark.parametrize("groups", [None, np.arange(200) % 50])
def test_two_models_that_agree_on_every_class_may_still_differ(name, groups):
    """No disagreement in n units allows about three in n."""
    y = np.arange(200) % 2
    rows = {
        "actual": y,
        "predicted": np.where(np.arange(200) < 20, 1 - y, y),
        "weights": np.ones(200),
        "groups": groups,
    }
    bounds = paired([ClassPredictions(classes=ClassSet(("0", "1"), 1), **rows) for _ in "ab"], name).bounds
    n_units = 200 if groups is None else 50
    assert 2 / n_units < bounds.upper == pytest.approx(-bounds.lower)
    assert bounds.upper < 10 / n_units


def test_a_difference_that_never_varies_is_found_only_in_enough_rows():
    def p_value(n):
        y = np.arange(n, dtype=float)
        return paired([NumberPredictions(actual=y, predicted=y + k, weights=np.ones(n)) for k in (1, 2)], "mae").p_value

    assert p_value(3) > 0.05 > p_value(30)


def test_a_tie_in_wape_has_the_interval_of_a_near_tie():
    random = np.random.default_rng(11)
    y, errors = random.uniform(5, 50, 60).round(1), random.normal(size=60).round(1)
    a, b = (y + errors).round(1), (y + random.permutation(errors)).round(1)
    tie, near = (
        paired(
            [NumberPredictions(actual=y, predicted=own, weights=np.ones(60)) for own in (a + shift, b)], "wape"
        ).bounds
        for shift in (0, 1e-6)
    )
    assert (tie.lower, tie.upper) == pytest.approx((near.lower, near.upper), rel=0.05)


def test_an_offset_of_the_target_moves_no_interval():
    random = np.random.default_rng(6)
    y, errors = random.uniform(0, 8e7, 1000), random.uniform(-1, 1, 1000)
    near, far = (alone(numbers(errors, actual=y + k, predicted=y + k + errors), "mae") for k in (0, 1.7e12))
    assert far.upper == pytest.approx(near.upper, rel=1e-3)


def test_a_median_of_whole_numbers_reaches_halfway_to_the_next():
    small, large = (numbers(np.resize(np.arange(-most, most + 1), 5000)) for most in (2, 8))
    bounds = alone(small, "median_absolute_error")
    assert (bounds.lower, bounds.upper) == (0.5, 1.5)
    assert (
        paired(
            [small, replace(large, actual=small.actual, predicted=small.actual - large.actual)], "median_absolute_error"
        ).bounds.upper
        < 0
    )
