"""Predictions that do not fit the truth's labels or their own scores, on the scoring route and in runs."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as oracle

from foldwise.errors import InvalidInputError
from tests.support.direct_runs import as_cells, run_here
from tests.support.scoring import NO_INTERVALS, score, values
from tests.support.service import codes

RANDOM = np.random.default_rng(0)
CHANCES = RANDOM.beta(1, 2, 400)
RARE_CHANCES = RANDOM.beta(0.3, 6, 2000)
SHARES = softmax(2 * RANDOM.normal(size=(400, 4)), axis=1)
LIKELIEST = SHARES.argmax(axis=1)
DRAWN = (RANDOM.random((400, 1)) > SHARES.cumsum(axis=1)).sum(axis=1)
OF_THE_PREDICTED = {
    "actual": [1, 1, 1, 0, 0, 0, 0, 1],
    "predicted": [1, 1, 1, 0, 0, 0, 1, 0],
    "scores": [0.9, 0.8, 0.7, 0.95, 0.85, 0.75, 0.6, 0.55],
}


def message(code, columns, **options):
    report = score(**as_cells(columns), **options, intervals=NO_INTERVALS, curve_points=0)
    return next((warning["message"] for warning in report["warnings"] if warning["code"] == code), None)


def of_scores(predicted, scores, **options):
    columns = {"actual": np.arange(len(scores)) % 2, "predicted": predicted.astype(int), "scores": scores}
    return message("scores_disagree", columns, **options)


def of_probabilities(predicted, shares):
    columns = as_cells({str(label): column for label, column in enumerate(shares.T)})
    return message("scores_disagree", {"actual": DRAWN, "predicted": predicted}, probabilities=columns)


def test_the_predicted_class_s_probability_is_named_and_the_mended_scores_are_right(api):
    report = api.ok("/v1/scores/classification", **OF_THE_PREDICTED)
    assert (report["warnings"][0]["code"], values(report)["roc_auc"]) == ("scores_disagree", 0.375)
    assert "misplaces 3 of 8 rows" in report["warnings"][0]["message"]
    assert "the class that was predicted" in report["warnings"][0]["message"]
    scores = np.array(OF_THE_PREDICTED["scores"])
    mended = np.where(OF_THE_PREDICTED["predicted"], scores, 1 - scores).tolist()
    report = api.ok("/v1/scores/classification", **OF_THE_PREDICTED | {"scores": mended})
    assert ("scores_disagree" in codes(report), values(report)["roc_auc"]) == (False, 0.9375)


@pytest.mark.parametrize("chances", [CHANCES, RARE_CHANCES, CHANCES.round()], ids=["even", "rare", "certain"])
def test_scores_of_another_class_or_of_other_rows_disagree(chances):
    for wrong in (np.maximum(chances, 1 - chances), 1 - chances, 3 - 9 * chances, np.roll(chances, 1)):
        assert of_scores(chances > 0.5, wrong)


@pytest.mark.parametrize("threshold", [0, 0.004, 0.1, 0.5, 0.83, 1])
def test_any_threshold_agrees_however_the_scores_were_rounded(threshold):
    for chances in (CHANCES, RARE_CHANCES):
        for scores in (chances, chances.round(2), chances.round(1), chances.astype("f4"), np.log(chances)):
            assert not of_scores(chances > threshold, scores)


def test_ties_slight_changes_of_threshold_and_costs_by_row_agree():
    assert not of_scores(np.array([0, 1, 0, 1, 0, 1]), np.array([0, 0.5, 0.5, 0.5, 0.5, 1]))
    assert not of_scores(np.resize([0.47, 0.5, 0.53], 400) < CHANCES, CHANCES)
    amounts = np.resize([0.1, 30], 400)
    columns = {"y": np.arange(400) % 2, "p": CHANCES, "amount": amounts, "c": 1 * (CHANCES * amounts > 1 - CHANCES)}
    costs = [{"actual": 1, "predicted": 0, "cost": 0, "column": "amount"}]
    for options, warns in (({}, True), ({"costs": costs}, False)):
        run = run_here("evaluation", columns, predicted="c", scores="p", intervals=NO_INTERVALS, **options)
        assert ("scores_disagree" in codes(run)) == warns


def test_the_count_of_misplaced_rows_is_the_least_of_any_threshold():
    for _ in range(20):
        predicted, scores = RANDOM.random(60) < 0.5, RANDOM.integers(0, 9, 60) / 10
        least = min(np.sum(np.where(predicted, scores < cut, scores > cut)) for cut in np.arange(-1, 10) / 10)
        assert f"misplaces {least} of" in of_scores(predicted, scores)


def test_columns_that_are_shifted_exchanged_or_of_other_rows_disagree():
    for shares in (SHARES, np.eye(4)[LIKELIEST], 0.05 + 0.8 * np.eye(4)[LIKELIEST]):
        assert not of_probabilities(LIKELIEST, shares)
        assert "where '0' was predicted, it is most often '1'" in of_probabilities(LIKELIEST, np.roll(shares, 1, 1))
        assert "columns of '2', '3' are" in of_probabilities(LIKELIEST, shares[:, [0, 1, 3, 2]])
        assert of_probabilities(LIKELIEST, shares[::-1])


def test_any_rule_of_costs_agrees_with_its_probabilities():
    rules = [(SHARES * RANDOM.lognormal(0, 2, 4)).argmax(axis=1) for _ in range(15)]
    rules += [(SHARES @ (RANDOM.lognormal(0, 1.5, (4, 4)) * (1 - np.eye(4)))).argmin(axis=1) for _ in range(30)]
    rules += [(SHARES @ np.arange(4)).round().astype(int), np.where(SHARES.max(axis=1) > 0.8, LIKELIEST, 0)]
    assert not any(of_probabilities(predicted, SHARES.round(2)) for predicted in rules)


@pytest.mark.parametrize(
    ("actual", "predicted", "only_actual", "only_predicted"),
    [
        ([0, 0, 0, 1, 1, 1], [-1, -1, -1, 1, 1, 1], "0", "-1"),
        ([0, 1, 2], [1, 2, 3], "0", "3"),
        ([*range(50)] * 2, [*range(1, 51)] * 2, "0", "50"),
        ([1, 2, 2, 1], [0, 1, 1, 0], "2", "0"),
        ([0] * 99 + [1], [1] * 99 + [-1], "0", "-1"),
        (["spam", "not spam"], ["spam", "not_spam"], "not spam", "not_spam"),
        (["ok"] * 99 + ["fraud"], ["ok"] * 99 + ["F"], "fraud", "F"),
        ([*"abc"] * 30 + ["very good"], [*"abc"] * 30 + ["very.good"], "very good", "very.good"),
        ([*"abc"] * 30 + ["café"], ["cafe"] + [*"abc"] * 30, "café", "cafe"),
        ([*"abc"] * 30 + ["neutral"] * 4, [*"abc"] * 30 + ["NEU"] * 4, "neutral", "NEU"),
        *(([1, 1], [label] * 2, "1", label) for label in ("LABEL_1", "X1", "p1", "__label__1", "[1]", "b'1'")),
    ],
)
def test_labels_that_only_one_side_has_are_named_unless_all_are_listed(actual, predicted, only_actual, only_predicted):
    columns = {"actual": actual, "predicted": predicted}
    named = f"actual labels have {only_actual!r}, and only the predictions have {only_predicted!r}."
    assert named in message("labels_differ", columns)
    assert not message("labels_differ", columns, labels=list({*actual, *predicted}))


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [
        ([0] * 50 + [1] * 45 + [2] * 5, [0] * 50 + [1] * 50),
        ([0, 1, 2] * 30, [0] * 90),
        ([0] * 20, [0, 1] * 10),
        ([0] * 20, [1] * 20),
        ([0, 1] * 20, [1, 0] * 20),
        ([*"ab"] * 40, [*"ab"] * 38 + ["c"] * 4),
        ([*"abc"] * 30 + ["d"], ["e"] + [*"bca"] * 30),
        (["A", "B", "A+", "1.5"] * 5 + ["A-", "15"], ["A", "B", "A+", "1.5"] * 5 + ["A", "B"]),
        (RANDOM.integers(0, 300, 500), RANDOM.integers(0, 300, 500)),
    ],
)
def test_a_class_that_is_merely_never_predicted_or_never_drawn_is_no_mismatch(actual, predicted):
    assert not message("labels_differ", {"actual": actual, "predicted": predicted})


def test_classes_numbered_in_another_order_or_columns_counted_from_zero_are_named():
    actual = np.repeat([0, 1, 2], [60, 15, 25])
    by_frequency = np.array([0, 2, 1])[actual]
    assert "'1' as '2', '2' as '1'" in message("labels_differ", {"actual": actual, "predicted": by_frequency})
    from_zero = as_cells({str(label): column for label, column in enumerate(SHARES.T)})
    columns = {"actual": DRAWN + 1, "predicted": LIKELIEST + 1}
    assert "have '4', and only the probabilities have '0'" in message("labels_differ", columns, probabilities=from_zero)


def test_evaluations_and_comparisons_warn_once_and_name_the_candidate(api):
    columns = OF_THE_PREDICTED | {"signs": [2 * label - 1 for label in OF_THE_PREDICTED["predicted"]]}
    common = {"data": {"columns": columns}, "target": "actual", "slice_by": ["predicted"]}
    for source, code in (
        ({"predicted": "signs"}, "labels_differ"),
        ({"predicted": "predicted", "scores": "scores"}, "scores_disagree"),
    ):
        assert [own["code"] for own in api.run("evaluations", **common, **source)["warnings"]].count(code) == 1
        candidates = [{"name": "new", **source}, {"name": "old", "predicted": "predicted"}]
        run = api.run("comparisons", **common, candidates=candidates, criteria=[{"metric": "accuracy"}])
        assert [own["message"][:9] for own in run["warnings"] if own["code"] == code] == ["Of 'new':"]
    assert "labels_differ" not in codes(api.run("evaluations", **common, predicted="signs", labels=[-1, 0, 1]))


@pytest.mark.parametrize("high", [1.0000001, float(np.nextafter(np.float32(1), np.float32(2))), 1 + 2**-52])
def test_rounding_error_in_a_probability_is_accepted(high):
    actual, chances = [1, 0, 0, 1], [high, 0.2, 1 - high, 0.6]
    for given in ({"scores": chances}, {"probabilities": {"1": chances}}):
        found = values(score(actual=actual, **given))
        assert found["log_loss"] == pytest.approx(oracle.log_loss(actual, [1, 0.2, 0, 0.6]))
        assert (found["accuracy"], found["brier"]) == (1, pytest.approx(0.05))


def test_rounding_changes_no_rank_and_a_refusal_quotes_the_real_value():
    found = values(score(actual=[1, 0, 0], scores=[1.0000002, 1, 0.1], threshold=1.0000001))
    assert (found["roc_auc"], found["accuracy"]) == (1, 1)
    assert values(score(actual=[1, 0], scores=[1e-7, -1e-7], metrics=["brier"]))["brier"] is None
    with pytest.raises(InvalidInputError, match=r"of 1\.000004, outside"):
        score(actual=[1, 0], probabilities={"1": [1.000004, 0.2]})
    with pytest.raises(InvalidInputError, match=r"threshold 1\.0000001 "):
        score(actual=[1, 0], scores=[1, 0.2], threshold=1.0000001)
