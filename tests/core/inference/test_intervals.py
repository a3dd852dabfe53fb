"""Each interval against an independent one. Their coverage is measured in benchmarks/interval_coverage.py."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from foldwise.core.classes import ClassSet
from foldwise.core.inference.delong import influences
from foldwise.core.inference.estimator import estimators_of
from foldwise.core.inference.verdicts import holm, judge_pair, judge_requirement
from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.predictions import ClassPredictions, NumberPredictions
from tests.support.scoring import ends, printed, score
from tests.support.service import codes
from tests.support.shared import published, shared_table


def interval(predictions, name, **options):
    (estimator,) = estimators_of([predictions], confidence=0.95, resamples=2000, seed=0, **options)
    bounds = estimator.interval(CATALOGUE[name], estimator.scorer.score(CATALOGUE[name]).value)
    return np.array([bounds.lower, bounds.upper])


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.99])
def test_wilson_takes_kish_effective_size(confidence):
    random = np.random.default_rng(0)
    actual, predicted, weights = random.integers(2, size=80), random.integers(2, size=80), random.random(80)
    rows = {"actual": actual.tolist(), "predicted": predicted.tolist(), "weights": weights.tolist()}
    report = score(**rows, intervals={"confidence": confidence})
    shares = [
        (report["metrics"]["accuracy"], np.ones(80, dtype=bool)),
        (report["metrics"]["precision"], predicted == 1),
        (report["classes"][0]["metrics"]["recall"], actual == 0),
    ]
    for estimate, among in shares:
        size = weights[among].sum() ** 2 / np.sum(weights[among] ** 2)
        share = np.average((actual == predicted)[among], weights=weights[among])
        assert ends(estimate) == pytest.approx(proportion_confint(share * size, size, 1 - confidence, "wilson"))
        assert estimate["interval"]["method"] == "wilson"


def test_delong_variances_equal_procs():
    table, right = shared_table("asah.csv"), published()["published"]["asah"]["values"]
    truth = {"classes": ClassSet(("Good", "Poor"), 1), "actual": (table["outcome"] == "Poor").to_numpy().astype(int)}
    moved = {
        name: influences(ClassPredictions(**truth, scores=table[name].to_numpy(), weights=np.ones(len(table))), "pairs")
        for name in ("wfns", "s100b")
    }
    for name, influence in moved.items():
        assert influence @ influence == printed(right[f"delong_var.{name}"])
    assert moved["wfns"] @ moved["s100b"] == printed(right["delong_test.wfns_vs_s100b.cov"])


@pytest.mark.parametrize(
    ("average", "options"),
    [
        ("pairs", {"multi_class": "ovo"}),
        ("classes", {"multi_class": "ovr"}),
        ("support", {"multi_class": "ovr", "average": "weighted"}),
    ],
)
def test_the_variance_for_many_classes_is_the_jackknifes(average, options):
    random = np.random.default_rng(1)
    actual = random.choice(3, 150, p=[0.5, 0.3, 0.2])
    raw = random.random((150, 3)) + np.eye(3)[actual] * [0.1, 0.4, 0.8]
    p = raw / raw.sum(axis=1, keepdims=True)
    left_out = [oracle.roc_auc_score(np.delete(actual, i), np.delete(p, i, axis=0), **options) for i in range(150)]
    predictions = ClassPredictions(classes=ClassSet(tuple("abc")), actual=actual, probabilities=p, weights=np.ones(150))
    assert np.sum(influences(predictions, average) ** 2) == pytest.approx(149 * np.var(left_out), rel=0.04)


@pytest.mark.parametrize("n", [1500, 20_000])
def test_the_bootstrap_agrees_with_students_t_on_a_mean(n):
    """The larger sample is resampled in blocks."""
    errors = np.random.default_rng(2).normal(size=n)
    predictions = NumberPredictions(actual=errors, predicted=np.zeros(n), weights=np.ones(n))
    right = stats.ttest_1samp(np.abs(errors), 0).confidence_interval()
    assert interval(predictions, "mae", always_resample=True) == pytest.approx(
        right, abs=0.06 * (right.high - right.low)
    )


def test_the_bootstrap_agrees_with_scipys_on_a_ranking_metric():
    random = np.random.default_rng(3)
    scores = random.random(1000)
    actual = (random.random(1000) < scores).astype(int)
    right = stats.bootstrap(
        (actual, scores), oracle.average_precision_score, paired=True, n_resamples=600, method="percentile", rng=0
    ).confidence_interval
    ours = score(actual=actual.tolist(), scores=scores.tolist())["metrics"]["average_precision"]
    assert ends(ours) == pytest.approx(right, abs=0.12 * (right.high - right.low))


def test_copies_of_a_row_add_nothing_as_a_group_or_as_repeats():
    errors = np.random.default_rng(4).normal(size=400)
    once = NumberPredictions(actual=errors, predicted=np.zeros(400), weights=np.ones(400))
    rows = np.repeat(np.arange(400), 9)
    width = np.ptp(stats.ttest_1samp(np.abs(errors), 0).confidence_interval())
    assert np.ptp(interval(once.take(rows), "mae")) == pytest.approx(width / 3, rel=0.12)
    for design in ({"groups": rows}, {"overlap": 9}):
        assert np.ptp(interval(replace(once.take(rows), **design), "mae")) == pytest.approx(width, rel=0.12)


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
@pytest.mark.parametrize(
    "body",
    [
        {"actual": [0, 1] * 5, "scores": [0, 1] * 5, "costs": [{"actual": 1, "predicted": 0, "cost": 9}]},
        {"actual": [0, 1] * 5, "scores": [1, 0] * 5},
        {"actual": list("abc") * 3, "probabilities": {c: [float(c == a) for a in "abc" * 3] for c in "abc"}},
        {"actual": [1.0, 2.0, 4.0, 8.0], "predicted": [1.0, 2.0, 4.0, 8.0]},
    ],
    ids=["perfect", "all wrong", "three classes", "numbers"],
)
def test_a_perfect_small_sample_does_not_claim_certainty(body, method):
    report = score(**body, intervals={"method": method})
    # What the probabilities foresee is no observation, and is exactly zero for certain ones.
    for name in report["metrics"].keys() - {"max_error", "calibration_error", "expected_cost"}:
        assert np.ptp(ends(report["metrics"][name])) > 0.02, name
    assert "small_sample" in codes(report)


def test_sizes_and_shares_that_need_a_warning():
    def warned(negatives, positives):
        actual = [0] * negatives + [1] * positives
        return codes(score(actual=actual, predicted=actual, metrics=["accuracy"]))

    assert (warned(50, 50), warned(51, 49), warned(950, 50)) == (set(), {"small_sample"}, {"class_imbalance"})


def test_holm_equals_statsmodels():
    p_values = (np.random.default_rng(5).random(12) ** 3).tolist()
    adjusted = holm([None, *p_values])
    assert adjusted[0] is None
    assert adjusted[1:] == pytest.approx(multipletests(p_values, method="holm")[1])


@pytest.mark.parametrize(
    ("difference", "verdict"),
    [
        ((0.01, 0.05), "better"),
        ((-0.1, 0.1), "equivalent"),
        ((-0.08, -0.02), "equivalent"),
        ((-0.05, 0.3), "non_inferior"),
        ((-0.3, -0.01), "worse"),
        ((-0.3, 0.01), "inconclusive"),
    ],
)
def test_a_pairs_verdict_is_the_first_that_holds(difference, verdict):
    assert judge_pair(difference, "maximize", 0.1) == verdict
    assert judge_pair((-difference[1], -difference[0]), "minimize", 0.1) == verdict


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [((2, 3), "pass"), ((0, 0.9), "fail"), ((4.1, 5), "fail"), ((0, 2), "inconclusive"), (None, "inconclusive")],
)
def test_a_requirement_is_judged_on_the_whole_interval(bounds, verdict):
    assert judge_requirement(bounds, 1, 4) == verdict
