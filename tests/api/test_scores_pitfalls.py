"""The S and I cases of pitfalls.json, each with other faults of its kind."""

import itertools

import numpy as np
import pytest

from tests.support.scoring import values
from tests.support.service import codes, problem_of
from tests.support.shared import pitfall

CLASSES, COUNTS, NUMBERS = (f"/v1/scores/{name}" for name in ("classification", "confusion", "regression"))


def assert_right(report, right):
    """Of the case's answers, those that are named as our metrics are."""
    expected = {name: value for name, value in right.items() if name in report["metrics"]}
    assert expected
    assert {name: values(report)[name] for name in expected} == pytest.approx(expected)
    assert all(report["metrics"][name]["undefined"] for name, value in expected.items() if value is None)


def test_s01_probability_columns_bind_by_name(api):
    case, right = pitfall("S01")
    columns = list(zip(case["labels"], np.transpose(case["proba"]).tolist(), strict=True))
    for order in itertools.permutations(columns):
        assert_right(api.ok(CLASSES, actual=case["y_true"], labels=case["labels"], probabilities=dict(order)), right)
    assert "'blue'" in api.refused(CLASSES, actual=case["y_true"], probabilities=dict(columns[:2]))["detail"]


def test_s02_one_positive_class_drives_everything(api):
    case, right = pitfall("S02")
    rows = {"actual": case["y_true"], "scores": case["score"]}
    report = api.ok(CLASSES, **rows, positive="fraud", threshold=case["threshold"])
    assert_right(report, right)
    assert (report["positive"], report["curves"]["roc"]["tpr"]) == ("fraud", [0, 0.5, 0.5, 1, 1, 1])
    assert api.refused(CLASSES, **rows)["code"] == "positive_required"
    assert "Did you mean 'fraud'" in api.refused(CLASSES, **rows, positive="Fraud")["detail"]
    assert api.ok(CLASSES, actual=["z", "a", "z"], predicted=["z", "a", "a"])["positive"] == "a"


@pytest.mark.parametrize("method", ["auto", "bootstrap"])
def test_s03_a_bad_ranking_is_never_flipped(api, method):
    case, right = pitfall("S03")
    report = api.ok(CLASSES, actual=case["y_true"] * 50, scores=case["score"] * 50, intervals={"method": method})
    assert_right(report, right)
    assert report["metrics"]["roc_auc"]["interval"]["upper"] < 0.5
    assert "scores_look_inverted" in codes(report)


def test_s05_a_constant_scorer_earns_the_prevalence(api):
    case, right = pitfall("S05")
    report = api.ok(CLASSES, actual=case["y_true"], scores=case["score"])
    assert_right(report, right | {"roc_auc": 0.5, "ks": 0, "recall_at_fpr": 0})


@pytest.mark.parametrize("weights", [None, [0.1, 0.2, 0.3, 0.7]])
def test_s06_with_one_class_what_is_undefined_is_null(api, weights):
    case, right = pitfall("S06")
    rows = {"actual": case["y_true"], "predicted": case["y_pred"], "scores": case["score"], "weights": weights}
    for labels in (case["labels"], None):
        report = api.ok(CLASSES, **rows, labels=labels)
        assert_right(report, right)
        assert "undefined_metric" in codes(report)


def test_s08_an_absent_class_is_left_out_of_averages(api):
    case, right = pitfall("S08")
    report = api.ok(CLASSES, actual=case["y_true"], predicted=case["y_pred"], labels=case["labels"])
    assert values(report)["f1_macro"] == right["macro_f1"]
    assert report["classes"][3]["metrics"]["f1"]["value"] is None
    assert any("f1_macro" in w["message"] and "'d'" in w["message"] for w in report["warnings"])
    never_predicted = api.ok(CLASSES, actual=["a", "b", "c"], predicted=["a", "b", "b"])
    assert values(never_predicted)["f1_macro"] == pytest.approx((1 + 2 / 3 + 0) / 3)


@pytest.mark.parametrize("factor", [1, 10**6, 10**12])
def test_s09_large_counts_do_not_overflow(api, factor):
    case, right = pitfall("S09")
    counts = [[count * factor for count in row] for row in case["matrix_rows_actual"]]
    assert_right(api.ok(COUNTS, labels=["a", "b"], counts=counts), right)


@pytest.mark.parametrize("name", ["S10", "S11"])
def test_s10_s11_undefined_errors_are_null(api, name):
    case, right = pitfall(name)
    report = api.ok(NUMBERS, actual=case["y_true"], predicted=case["y_pred"])
    assert_right(report, right)
    # A row of no weight is absent, so it cannot give the target a variance.
    assert_right(
        api.ok(NUMBERS, actual=[*case["y_true"], 7], predicted=[*case["y_pred"], 0], weights=[1, 1, 1, 0]), right
    )


def test_squares_that_overflow_are_null(api):
    report = api.ok(NUMBERS, actual=[1e200, -1e200, 0], predicted=[0, 0, 0])
    assert (values(report)["mse"], values(report)["r2"]) == (None, None)
    assert values(report)["mae"] == pytest.approx(2e200 / 3)


def test_s13_cost_cells_are_named(api):
    case, right = pitfall("S13")
    for labels in (["sick", "well"], ["well", "sick"]):
        options = {"labels": labels, "costs": case["costs"], "positive": "sick"}
        assert_right(api.ok(CLASSES, actual=case["y_true"], predicted=case["y_pred"], **options), right)
        report = api.ok(CLASSES, actual=["sick", "well"], scores=[0.048, 0.047], **options)
        assert report["threshold"] == pytest.approx(right["bayes_threshold_for_sick"])
        assert values(report)["accuracy"] == 1


@pytest.mark.parametrize("spelling", ["numeric", "text", "boolean"])
def test_i01_spellings_of_a_label_are_one_class(api, spelling):
    case, right = pitfall("I01")
    for actual, predicted in itertools.permutations(case[spelling].values()):
        report = api.ok(CLASSES, actual=actual, predicted=predicted)
        assert report["labels"] == ["0", "1"]
        assert_right(report, right)


@pytest.mark.parametrize(
    ("actual", "predicted"),
    [([1, 0], ["1.0", "0.0"]), (["yes", "no"], ["Yes", "no"]), (["a.", "b."], ["a", "b"]), (["a", "b"], [0, 1])],
)
def test_labels_that_only_look_alike_are_refused(api, actual, predicted):
    assert api.refused(CLASSES, actual=actual, predicted=predicted)["code"] == "label_mismatch"


def test_padded_labels_stay_text(api):
    assert api.ok(CLASSES, actual=["007", "7", 10], predicted=["007", 7, 10.0])["labels"] == ["007", "7", "10"]


@pytest.mark.parametrize("token", ["NaN", "Infinity", "-Infinity", "1e999"])
def test_i02_json_is_strict_both_ways(api, token):
    case, _ = pitfall("I02")
    valid = case["valid_roc_request"]
    roc = api.ok(CLASSES, actual=valid["y_true"], scores=valid["score"])["curves"]["roc"]
    assert (roc["fpr"][0], roc["tpr"][0], roc["thresholds"][0]) == (0, 0, None)
    body = case["raw_body_with_nan"].replace("y_true", "actual").replace("score", "scores").replace("NaN", token)
    problem = problem_of(api.post(CLASSES, content=body, headers={"Content-Type": "application/json"}), 422)
    assert problem["errors"][0]["location"] == "scores[1]"


def test_i03_none_and_na_are_labels(api):
    case, right = pitfall("I03")
    data = {"dataset_id": api.upload(case["csv"].encode())["id"]}
    report = api.run("evaluations", data=data, target="actual", predicted="predicted")["result"]["report"]
    assert (report["n_rows"], report["labels"]) == (right["rows"], right["classes"])
    assert_right(report, right)


def test_i05_a_misspelt_option_is_refused(api):
    case, right = pitfall("I05")
    rows = {"actual": case["y_true"], "scores": case["score"]}
    assert "Did you mean 'threshold'" in api.refused(CLASSES, **rows, treshold=0.7)["detail"]
    assert values(api.ok(CLASSES, **rows, threshold=0.7))["accuracy"] == right["accuracy_when_spelt_right"]
    assert "Did you mean 'confidence'" in api.refused(CLASSES, **rows, intervals={"confidnce": 0.9})["detail"]
    assert "Did you mean 'roc_auc'" in api.refused(CLASSES, **rows, metrics=["roc-auc"])["detail"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({}, "predictions_required"),
        ({"predicted": [1]}, "length_mismatch"),
        ({"predicted": [1, 0], "threshold": 0.3}, "conflicting_fields"),
        ({"predicted": [1, 0], "weights": [1, -1]}, "invalid_weights"),
        ({"predicted": [1, 0], "weights": [0, 0]}, "invalid_weights"),
        ({"predicted": [1, 2], "labels": [0, 1]}, "unknown_label"),
        ({"predicted": [1, 0], "labels": [0, 1, 1.0]}, "duplicate_label"),
        ({"probabilities": {"0": [0.5, 0.5], "1": [0.6, 0.5]}}, "invalid_probabilities"),
        ({"probabilities": {"1": [1.2, 0.5]}}, "invalid_probabilities"),
        ({"scores": [0.1, 0.2], "labels": [0, 1, 2]}, "two_classes_required"),
        ({"predicted": [1, 0], "costs": [{"actual": 1, "predicted": 0}] * 2}, "duplicate_cost"),
    ],
)
def test_what_cannot_be_scored_is_refused(api, body, code):
    assert api.refused(CLASSES, actual=[0, 1], **body)["code"] == code
