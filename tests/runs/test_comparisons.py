"""Comparisons, and the release gate."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as oracle
from statsmodels.stats.multitest import multipletests

from tests.support.fraud import REGIONS, as_parquet, fraud_table, gate_request
from tests.support.scoring import ends
from tests.support.service import codes


def compare(api, columns, criteria, source="predicted", **fields):
    candidates = [{"name": name, source: name} for name in columns if name in "abc"]
    body = {"data": {"columns": {name: np.asarray(cells).tolist() for name, cells in columns.items()}}, "target": "y"}
    return api.run("comparisons", **body, candidates=candidates, criteria=criteria, **fields)


@pytest.fixture(scope="module")
def numbers():
    """The errors of a and b are alike in size; those of c are larger."""
    random = np.random.default_rng(0)
    y, shared = random.normal(size=(2, 1500))
    return {"y": y} | {
        name: y + shared + random.normal(size=1500) * s for name, s in zip("abc", (0.3, 0.3, 0.9), strict=True)
    }


@pytest.mark.parametrize(("broken_region", "verdict"), [(None, "pass"), ("west", "fail")])
def test_the_fraud_gate(api, broken_region, verdict):
    table = fraud_table(100_000, share_of_fraud=0.02, broken_region=broken_region)
    body = gate_request(api.upload(as_parquet(table))["id"])
    body["criteria"][1]["margin"] = 0.1
    result = api.run("comparisons", **body)["result"]
    assert result["verdict"] == verdict
    by_region = {part["value"]: part["verdict"] for part in result["slices"]}
    assert by_region == {region: "fail" if region == broken_region else "pass" for region in REGIONS}

    def recall_and_cost(name):
        y, p, amount = (table[column].to_numpy() for column in ("fraud", name, "amount"))
        fpr, tpr, _ = oracle.roc_curve(y, p, drop_intermediate=False)
        return np.array([tpr[fpr <= 0.01].max(), np.where(p * amount > (1 - p) * 5, 5 * (1 - y), amount * y).mean()])

    differences = [pair["difference"]["value"] for pair in result["pairs"]]
    assert differences == pytest.approx(recall_and_cost("challenger") - recall_and_cost("champion"))
    assert [pair["test"] for pair in result["pairs"]] == ["paired_cluster_bootstrap", "paired_cluster_jackknife"]


def test_the_paired_bootstrap_agrees_with_the_paired_t(each_api, numbers):
    run = compare(each_api, numbers, [{"metric": "mae", "margin": 0.05}])
    pairs = run["result"]["pairs"]
    assert [(p["a"], p["b"], p["verdict"]) for p in pairs] == [
        ("a", "b", "equivalent"),
        ("a", "c", "better"),
        ("b", "c", "better"),
    ]
    for pair in pairs:
        right = stats.ttest_rel(*(np.abs(numbers[pair[side]] - numbers["y"]) for side in "ab"))
        bounds = right.confidence_interval()
        assert ends(pair["difference"]) == pytest.approx(bounds, abs=0.15 * np.ptp(bounds))
        assert pair["p_value"] == pytest.approx(right.pvalue, abs=0.1 if right.pvalue > 0.01 else 1e-6)
    assert [p["p_adjusted"] for p in pairs] == pytest.approx(
        multipletests([p["p_value"] for p in pairs], method="holm")[1]
    )
    assert run["result"]["verdict"] == "pass"
    assert each_api.run("comparisons", **run["request"])["result"] == run["result"]


@pytest.mark.parametrize(
    ("order", "margin", "verdict"), [("abc", 0, "inconclusive"), ("cab", 0, "fail"), ("cab", 1, "pass")]
)
def test_the_verdict_is_of_the_first_candidate(api, numbers, order, margin, verdict):
    columns = {name: numbers[name] for name in ("y", *order)}
    assert compare(api, columns, [{"metric": "rmse", "margin": margin}])["result"]["verdict"] == verdict


@pytest.mark.parametrize("metric", ["accuracy", "f1", "roc_auc", "brier", "average_precision"])
def test_two_perfect_candidates_on_ten_rows_are_not_shown_equivalent(api, metric):
    y = [0, 1] * 5
    result = compare(api, {"y": y, "a": y, "b": y}, [{"metric": metric, "margin": 0.02}], source="scores")["result"]
    (pair,) = result["pairs"]
    assert (pair["difference"]["value"], pair["p_value"], result["verdict"]) == (0, 1, "inconclusive")


def test_weights_rule_out_mcnemar_and_their_scale_changes_nothing(api):
    random = np.random.default_rng(1)
    columns, weights = dict(zip("yab", random.integers(2, size=(3, 300)), strict=True)), random.random(300)
    small, large = (
        compare(api, columns | {"w": weights * scale}, [{"metric": "accuracy"}], weight="w")["result"]["pairs"][0]
        for scale in (1, 1e6)
    )
    assert small["test"] == "paired_johnson_t"
    assert (*ends(small["difference"]), small["p_value"]) == pytest.approx(
        (*ends(large["difference"]), large["p_value"])
    )


def test_a_row_that_one_candidate_lacks_is_dropped_for_all(api):
    columns = {"y": [1.5, 2.5, 3.5], "a": [1.5, 2.5, 100], "b": [2.5, 3.5, None]}
    result = compare(api, columns, [{"metric": "mae"}], on_missing="drop")["result"]
    assert result["pairs"][0]["difference"]["value"] == -1
    assert [(c["report"]["n_rows"], "rows_dropped" in codes(c["report"])) for c in result["candidates"]] == [
        (2, True)
    ] * 2


def test_fold_columns_give_what_fold_scores_do(api, numbers):
    fold = np.arange(1500) % 6
    result = compare(api, numbers | {"fold": fold}, [{"metric": "mse", "margin": 0.1}], fold="fold")["result"]
    scores = {name: [np.mean((numbers[name] - numbers["y"])[fold == f] ** 2) for f in range(6)] for name in "abc"}
    direct = api.ok("/v1/scores/folds", scores=scores, n_train=1250, n_test=250, direction="minimize", margin=0.1)
    for ours, theirs in zip(result["pairs"], direct["pairs"], strict=True):
        assert (ours["test"], ours["verdict"]) == ("corrected_resampled_t", theirs["verdict"])
        assert (ours["statistic"], ours["p_adjusted"]) == pytest.approx((theirs["statistic"], theirs["p_adjusted"]))


def test_folds_that_all_agree_prove_nothing(api):
    scores = {"a": [0.81, 0.71, 0.91], "b": [0.8, 0.7, 0.9]}
    result = api.ok("/v1/scores/folds", scores=scores, n_train=20, n_test=10, direction="maximize")
    (pair,) = result["pairs"]
    assert (pair["statistic"], pair["difference"]["interval"], pair["verdict"]) == (None, None, "inconclusive")
    assert "no_interval" in codes(result)


def test_a_model_is_compared_with_a_column(api):
    x = np.arange(40.0)
    fit = api.run(
        "fits", data={"columns": {"x": x.tolist(), "y": (2 * x).tolist()}}, target="y", model={"kind": "linear"}
    )
    model_id = fit["result"]["model_id"]
    run = api.run(
        "comparisons",
        data={"columns": {"x": x.tolist(), "y": (2 * x + 1).tolist()}},
        target="y",
        candidates=[{"name": "line", "model_id": model_id}, {"name": "x itself", "predicted": "x"}],
        criteria=[{"metric": "mae"}],
    )
    assert run["result"]["pairs"][0]["difference"]["value"] == pytest.approx(1 - 20.5)
    assert run["id"] in [item["id"] for item in api.get("/v1/runs", params={"model_id": model_id}).json()["items"]]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"criteria": [{"metric": "chance_agreement"}]}, "metric_without_direction"),
        ({"criteria": [{"metric": "roc_auc"}]}, "metric_unavailable"),
        ({"criteria": [{"metric": "calibration_error"}]}, "interval_required"),
        ({"candidates": [{"name": "a", "predicted": "a"}] * 2}, "invalid_request"),
        ({"group_by": "one"}, "single_group"),
    ],
)
def test_what_can_be_known_is_refused_at_submission(api, fields, code):
    body = {
        "data": {"columns": {"y": [0, 1], "a": [0, 1], "b": [0.2, 0.6], "one": [1, 1]}},
        "target": "y",
        "candidates": [{"name": "a", "predicted": "a"}, {"name": "b", "scores": "b"}],
        "criteria": [{"metric": "accuracy"}],
    }
    assert api.refused("/v1/comparisons", **body | fields)["code"] == code
