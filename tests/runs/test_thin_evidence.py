"""Gates that must not pass, because the rows cannot show what they ask."""

import numpy as np
import pytest

from tests.support.scoring import ends, score
from tests.support.service import codes

MISS = {"actual": 1, "predicted": 0}


def evaluate(api, columns, requirement, **fields):
    source = {"scores": "s"} if "s" in columns else {"predicted": "p"}
    return api.run("evaluations", data={"columns": columns}, target="y", requirements=[requirement], **source, **fields)


def compare(api, columns, criterion, source="scores", **fields):
    candidates = [{"name": name, source: name} for name in "ab"]
    body = {"data": {"columns": columns}, "target": "y", "candidates": candidates, "criteria": [criterion]}
    return api.run("comparisons", **body, **fields)["result"]


def test_one_flaw_does_not_make_an_auc_surer(api):
    y, perfect = [1] * 50 + [0] * 500, [0.9] * 50 + [0.1] * 500
    flawed = [*perfect[:-1], 0.95]
    lower_ends = [ends(score(actual=y, scores=scores)["metrics"]["roc_auc"])[0] for scores in (flawed, perfect)]
    assert lower_ends[0] < lower_ends[1] < 0.98
    assert compare(api, {"y": y, "a": flawed, "b": perfect}, {"metric": "roc_auc", "margin": 0.01})["verdict"] != "pass"


def test_a_miss_that_was_not_seen_may_be_a_costly_one(api):
    """No miss in 100 still allows 3 in 100, of the 100,900 at risk."""
    columns = {"y": [1] * 100 + [0] * 100, "p": [1] * 100 + [0] * 100, "amount": [10] * 90 + [10_000] * 10 + [10] * 100}
    run = evaluate(api, columns, {"metric": "total_cost", "at_most": 1500}, costs=[MISS | {"column": "amount"}])
    assert run["result"]["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "requirement", [{"metric": "mean_cost", "at_most": 5}, {"metric": "balanced_accuracy", "at_least": 0.9}]
)
def test_a_class_that_was_not_seen_is_no_proof(api, requirement):
    run = evaluate(api, {"y": [0] * 100, "p": [0] * 100}, requirement, costs=[MISS | {"cost": 1000}])
    assert run["result"]["verdict"] == "inconclusive"
    assert "small_sample" in codes(run)


def test_groups_of_one_row_are_no_surer_than_rows(api):
    y = [f"c{index % 10}" for index in range(500)]
    columns = {"y": y, "p": y, "id": list(range(500))}
    run = evaluate(api, columns, {"metric": "recall", "at_least": 0.97}, positive="c0", group_by="id")
    assert ends(run["result"]["metrics"]["recall"])[0] <= 50 / (50 + 1.959**2)


@pytest.mark.parametrize("n_rows", [1, 2])
def test_a_row_or_two_show_nothing(api, n_rows):
    columns = {"y": [10.5, 11.5][:n_rows], "a": [10.6, 11.7][:n_rows], "b": [10.9, 11.8][:n_rows]}
    assert compare(api, columns, {"metric": "mae"}, source="predicted")["verdict"] == "inconclusive"
    run = evaluate(api, columns | {"p": columns["a"]}, {"metric": "mae", "at_most": 0.25})
    assert run["result"]["verdict"] == "inconclusive"


def test_mcnemars_verdict_needs_its_test(api):
    y = [0, 1, 0, 1]
    (pair,) = compare(api, {"y": y, "a": y, "b": y[::-1]}, {"metric": "accuracy"}, source="predicted")["pairs"]
    assert (pair["p_value"], pair["verdict"]) == (2 / 2**4, "inconclusive")


def test_folds_of_one_class_do_not_flatter_a_constant(api):
    columns = {"y": [1] * 3 + [0] * 197, "p": [0] * 200, "fold": (np.arange(200) % 20).tolist()}
    result = evaluate(api, columns, {"metric": "balanced_accuracy", "at_least": 0.75}, fold="fold")["result"]
    estimate = result["metrics"]["balanced_accuracy"]
    assert (estimate["value"], estimate["folds_defined"]) == (0.5, 3)
    assert result["verdict"] != "pass"


def test_folds_that_agree_by_luck_are_no_surer_than_their_rows(api):
    columns = {"y": [1, 0, 1, 0], "s": [0.9, 0.1, 0.9, 0.101], "fold": [0, 0, 1, 1]}
    assert (
        evaluate(api, columns, {"metric": "log_loss", "at_most": 0.12}, fold="fold")["result"]["verdict"]
        == "inconclusive"
    )


def test_a_heavy_fold_is_pointed_out(api):
    y = [0, 1] * 100
    columns = {"y": y, "p": [0] * 20 + y[20:], "fold": (np.arange(200) // 20).tolist(), "w": [100] * 20 + [1] * 180}
    run = evaluate(api, columns, {"metric": "accuracy", "at_least": 0.75}, fold="fold", weight="w")
    assert "unlike_folds" in codes(run)


def test_a_slice_whose_rows_were_all_dropped_is_still_judged(api):
    y = [0, 1] * 150
    columns = {"y": y, "p": y[:200] + [None] * 100, "region": ["east"] * 200 + ["west"] * 100}
    result = evaluate(api, columns, {"metric": "accuracy", "at_least": 0.9}, slice_by=["region"], on_missing="drop")[
        "result"
    ]
    assert [(s["value"], s["verdict"]) for s in result["slices"]] == [("east", "pass"), ("west", "inconclusive")]
    assert result["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"requirements": [{"metric": "false_positive_rate", "at_most": 5}]}, "out_of_range"),
        ({"threshold": 50}, "invalid_threshold"),
        ({"scores": None, "predicted": "s"}, "label_mismatch"),
        (
            {"fold": "fold", "costs": [MISS], "requirements": [{"metric": "total_cost", "at_most": 9}]},
            "metric_unavailable",
        ),
        ({"fold": "fold", "requirements": [{"metric": "calibration_error", "at_most": 1}]}, "interval_required"),
        (
            {"scores": None, "predicted": "grade", "target": "grade", "task": "classification", "ordinal": True},
            "labels_required",
        ),
    ],
)
def test_a_gate_that_would_pass_by_mistake_is_refused(api, fields, code):
    columns = {"y": [0, 1, 0, 1], "s": [0, 1, 0.9, 0.8], "fold": [1, 1, 2, 2], "grade": [1, 2, 5, 5]}
    assert (
        api.refused("/v1/evaluations", **{"data": {"columns": columns}, "target": "y", "scores": "s"} | fields)["code"]
        == code
    )


def test_extreme_inputs_leave_no_hole_in_a_reply(api):
    assert api.ok("/v1/scores/regression", actual=[1e-320, 1], predicted=[0, 1])["metrics"]["mape"]["value"] == 0.5
    rows = {"actual": [1, 0, 1, 0], "scores": [0.9, 0.2, 0.4, 0.6], "weights": [1e-170, 1, 1e-170, 1]}
    for curve in ("roc", "calibration"):
        band = api.ok("/v1/scores/classification", **rows)["curves"][curve]["band"]
        assert None not in [*band["lower"], *band["upper"]]
