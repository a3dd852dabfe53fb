"""What makes a gate pass or fail: margins, slices and their rule, and a comparison's requirements."""

import json

import numpy as np
import pytest
from scipy import stats

from tests.support.direct_runs import run_here
from tests.support.scoring import ends

CANDIDATES = [{"name": name, "predicted": name} for name in "ab"]


def errors(excess, slices=None):
    """The absolute errors of `a` exceed those of `b` by so much in each row."""
    b = 5 + np.random.default_rng(0).random(len(excess))
    return {"y": np.zeros(len(b)), "a": b + excess, "b": b, "part": np.zeros(len(b)) if slices is None else slices}


def spread(mean, standard_error, n=200):
    """Normal scores with exactly this mean and standard error."""
    scores = stats.norm.ppf((np.arange(n) + 0.5) / n)
    return mean + np.random.default_rng(1).permutation(scores) / stats.sem(scores) * standard_error


def compare(columns, margin=0.0, **body):
    criteria = [{"metric": "mae", "margin": margin}]
    return run_here("comparison", columns, candidates=CANDIDATES, criteria=criteria, task="regression", **body)[
        "result"
    ]


@pytest.mark.parametrize(
    ("margin", "of_pair", "of_run"),
    [(0.005, "worse", "fail"), (0.012, "worse", "inconclusive"), (0.016, "equivalent", "pass")],
)
def test_a_worse_model_fails_only_beyond_its_margin(margin, of_pair, of_run):
    result = compare(errors(spread(0.011, 0.002)), margin)
    assert (result["pairs"][0]["verdict"], result["pairs"][0]["gate"], result["verdict"]) == (of_pair, of_run, of_run)


def with_one_bad_slice(standard_errors):
    excess = np.concatenate([spread(0.01 * standard_errors, 0.01), *[spread(-0.05, 0.01)] * 19])
    return errors(excess, np.arange(4000) // 200)


@pytest.mark.parametrize(
    ("standard_errors", "of_slice", "by_rule"),
    [
        # Among 20 slices, Bonferroni's two-sided 5% lies at 3.06 standard errors.
        (2.9, "inconclusive", {"all": "inconclusive", "no_harm": "pass", "report": "pass"}),
        (3.2, "fail", {"all": "fail", "no_harm": "fail", "report": "pass"}),
    ],
)
def test_a_slice_fails_only_after_allowing_for_their_number(standard_errors, of_slice, by_rule):
    columns = with_one_bad_slice(standard_errors)
    for rule, verdict in by_rule.items():
        result = compare(columns, slice_by=["part"], slice_rule=rule, metrics=["mae"])
        assert (result["verdict"], result["slices"][0]["verdict"]) == (verdict, of_slice)
        assert result["slices"][0]["pairs"][0]["verdict"] == "worse"


def test_one_miss_in_a_tiny_slice_is_no_failure():
    """At an accuracy of 99%, one slice of five rows in twenty has a miss."""
    y = np.arange(2005) % 2
    columns = {"y": y, "p": np.append(y[:-1], 1 - y[-1]), "part": np.minimum(np.arange(2005) // 100, 20)}
    requirements = [{"metric": "accuracy", "at_least": 0.99}]
    result = run_here(
        "evaluation", columns, predicted="p", requirements=requirements, slice_by=["part"], slice_rule="no_harm"
    )
    tiny = result["result"]["slices"][-1]
    assert ends(tiny["metrics"]["accuracy"])[1] < 0.99
    assert (tiny["size"]["n"], tiny["verdict"], result["result"]["verdict"]) == (5, "inconclusive", "pass")


@pytest.mark.parametrize(("at_most", "verdict"), [(6, "pass"), (5, "fail")])
def test_a_comparison_holds_its_first_candidate_to_requirements(at_most, verdict):
    requirements = [{"metric": "rmse", "at_most": at_most}]
    result = compare(
        errors(spread(-0.1, 0.01), np.arange(200) % 2), requirements=requirements, slice_by=["part"], metrics=["mae"]
    )
    assert (result["pairs"][0]["verdict"], result["verdict"]) == ("better", verdict)
    assert [part["requirements"][0]["verdict"] for part in (result, *result["slices"])] == [verdict] * 3


def test_a_class_that_was_not_drawn_widens_an_average_and_one_that_a_slice_cannot_have_does_not():
    y = np.repeat(["a", "b", "c"], 400)
    body = {"predicted": "y", "metrics": ["f1_macro"]}
    listed = run_here("evaluation", {"y": y}, labels=list("abcd"), **body)["result"]["metrics"]["f1_macro"]
    assert (listed["value"], *ends(listed)) == pytest.approx((1, 0.75, 1), abs=0.01)
    sliced = run_here("evaluation", {"y": y, "part": y == "c"}, slice_by=["part"], **body)["result"]["slices"]
    assert ends(sliced[0]["metrics"]["f1_macro"])[0] > 0.98


def test_metrics_answer_under_the_names_asked_for_and_briefly(api):
    random = np.random.default_rng(2)
    scores = random.random(500)
    body = {"actual": (random.random(500) < scores).astype(int).tolist(), "scores": scores.tolist(), "curve_points": 0}
    usual = api.ok("/v1/scores/classification", **body)["metrics"]
    names = {
        "auc": "roc_auc",
        "sensitivity": "recall",
        "fpr": "false_positive_rate",
        "error_rate": "misclassification_rate",
    }
    for alias, name in names.items():
        report = api.ok("/v1/scores/classification", **body, metrics=[alias])
        assert report["metrics"] == {alias: usual[name]}
        assert not any(report["curves"].values())
        assert len(json.dumps(report)) < 6000
