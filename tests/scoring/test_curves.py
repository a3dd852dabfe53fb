"""Curves, their bands, and the best thresholds."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics as oracle
from sklearn.calibration import calibration_curve

from tests.support.scoring import NO_INTERVALS, score, values


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    scores = random.random(n)
    return (random.random(n) < scores).astype(int), scores, random.integers(1, 4, n)


def report_of(actual, scores, weights=None, **options):
    weights = None if weights is None else weights.tolist()
    return score(actual=actual.tolist(), scores=scores.tolist(), weights=weights, **options)


def test_whole_curves_equal_scikit_learn():
    actual, scores, weights = draw(120)
    scores = scores.round(1)
    curves = report_of(actual, scores, weights)["curves"]
    fpr, tpr, _ = oracle.roc_curve(actual, scores, sample_weight=weights, drop_intermediate=False)
    assert (curves["roc"]["fpr"], curves["roc"]["tpr"]) == (pytest.approx(fpr), pytest.approx(tpr))
    precision, recall, _ = oracle.precision_recall_curve(actual, scores, sample_weight=weights)
    assert curves["precision_recall"]["precision"] == pytest.approx(precision[-2::-1])
    assert curves["precision_recall"]["recall"] == pytest.approx(recall[-2::-1])
    taken = [np.average(scores >= step, weights=weights) for step in np.unique(scores)[::-1]]
    assert (curves["gain"]["fraction"], curves["gain"]["recall"]) == (pytest.approx([0, *taken]), pytest.approx(tpr))


def test_curves_are_thinned_and_metrics_are_not():
    actual, scores, _ = draw(5000)
    report = report_of(actual, scores, curve_points=8, intervals=NO_INTERVALS)
    assert values(report)["roc_auc"] == pytest.approx(oracle.roc_auc_score(actual, scores), abs=1e-12)
    lengths = {len(part) for curve in report["curves"].values() if curve for part in curve.values() if part}
    assert lengths == {8}
    roc = report["curves"]["roc"]
    assert (roc["fpr"][-1], roc["tpr"][-1]) == (1, 1)
    for fpr, tpr, threshold in list(zip(roc["fpr"], roc["tpr"], roc["thresholds"], strict=True))[1:]:
        at = values(report_of(actual, scores, threshold=threshold, intervals=NO_INTERVALS))
        assert (at["false_positive_rate"], at["recall"]) == pytest.approx((fpr, tpr))


def test_calibration_equals_scikit_learn_with_wilson_bands():
    actual, scores, _ = draw(400)
    report = report_of(actual, scores)
    observed, predicted = calibration_curve(actual, scores, n_bins=10, strategy="quantile")
    curve = report["curves"]["calibration"]
    assert (curve["observed"], curve["predicted"]) == (pytest.approx(observed), pytest.approx(predicted))
    assert values(report)["calibration_error"] == pytest.approx(np.abs(observed - predicted).mean())
    wilson = np.array([binomtest(round(40 * share), 40).proportion_ci(method="wilson") for share in observed])
    assert (curve["band"]["lower"], curve["band"]["upper"]) == (
        pytest.approx(wilson[:, 0]),
        pytest.approx(wilson[:, 1]),
    )


def test_the_roc_band_holds_the_curve_and_agrees_with_a_plain_bootstrap():
    actual, scores, _ = draw(2000)
    roc = report_of(actual, scores)["curves"]["roc"]
    lower, upper = np.array(roc["band"]["lower"]), np.array(roc["band"]["upper"])
    assert (lower <= roc["tpr"]).all()
    assert (upper >= roc["tpr"]).all()
    resamples = np.random.default_rng(1).integers(2000, size=(300, 2000))
    heights = [np.interp(roc["fpr"], *oracle.roc_curve(actual[rows], scores[rows])[:2]) for rows in resamples]
    assert np.mean(upper - lower) == pytest.approx(np.mean(2 * 1.96 * np.std(heights, axis=0)), rel=0.15)


def test_residuals_keep_the_extremes():
    predicted = np.linspace(0, 1, 1000)
    actual = predicted + np.where(np.arange(1000) == 501, 9, 0) - np.where(np.arange(1000) == 333, 4, 0)
    curve = score(actual=actual.tolist(), predicted=predicted.tolist(), curve_points=10)["curves"]["residuals"]
    assert len(curve["residuals"]) <= 10
    assert (min(curve["residuals"]), max(curve["residuals"])) == pytest.approx((-4, 9))


@pytest.mark.parametrize("seed", range(4))
def test_no_threshold_beats_the_best_ones(seed):
    actual, scores, weights = draw(60, seed)
    scores = (scores * 10 - 5).round(seed)
    best = report_of(actual, scores, weights, costs=[{"actual": 1, "predicted": 0, "cost": 4}])["best_thresholds"]
    merits = {
        "f1": lambda guess: oracle.f1_score(actual, guess, sample_weight=weights),
        "youden": lambda guess: oracle.balanced_accuracy_score(actual, guess, sample_weight=weights),
        "cost": lambda guess: -np.sum(weights * ((guess > actual) + 4 * (guess < actual))),
    }
    for name, merit in merits.items():
        assert merit(scores > best[name]) == pytest.approx(max(merit(scores > t) for t in (-9, *np.unique(scores))))
    assert best["chosen_on"] == "same_rows"


def test_scores_that_only_rank_leave_the_rest_undefined():
    report = score(actual=[0, 1, 0, 1], scores=[-3, 2, 1, 8])
    assert (values(report)["roc_auc"], values(report)["accuracy"], values(report)["log_loss"]) == (1, None, None)
    assert "threshold" in report["metrics"]["accuracy"]["undefined"]
    assert values(score(actual=[0, 1, 0, 1], scores=[-3, 2, 1, 8], threshold=1))["accuracy"] == 1


def test_many_classes_are_decided_by_least_expected_loss():
    probabilities = {"low": [0.8, 0.98], "mid": [0.1, 0.01], "high": [0.1, 0.01]}
    costs = [{"actual": "high", "predicted": guess, "cost": cost} for guess, cost in (("low", 50), ("mid", 20))]
    report = score(actual=["high", "low"], probabilities=probabilities, costs=costs)
    # The first row foresees 5.1, 2.8 and 0.9 for low, mid and high; the second 0.51, 1.18 and 0.99.
    assert (values(report)["total_cost"], values(report)["expected_cost"]) == (0, pytest.approx((0.9 + 0.51) / 2))
