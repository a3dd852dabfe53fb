"""Evaluations: columns or a model, slices, requirements and folds made elsewhere."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics as oracle

from tests.support.scoring import ends, values
from tests.support.service import codes


@pytest.fixture(scope="module")
def table():
    """Accuracy is near 0.9 in shop a and 0.6 in the small shop b."""
    random = np.random.default_rng(0)
    shop = np.repeat(["a", "b"], [1800, 200])
    y = random.integers(2, size=2000)
    guess = np.where(random.random(2000) < np.where(shop == "a", 0.9, 0.6), y, 1 - y)
    columns = {"y": y, "guess": guess, "shop": shop, "amount": random.integers(1, 99, 2000)}
    return pl.DataFrame(columns | {"p": 0.5 * guess + 0.5 * random.random(2000), "fold": np.arange(2000) % 5})


def request(table, **fields):
    return {"data": {"columns": table.to_dict(as_series=False)}, "target": "y", "predicted": "guess"} | fields


@pytest.mark.parametrize(
    ("bounds", "verdict"),
    [
        ({"at_least": 0.8}, "pass"),
        ({"at_least": 0.87}, "inconclusive"),
        ({"at_least": 0.95}, "fail"),
        ({"at_most": 0.8}, "fail"),
    ],
)
def test_a_requirement_is_judged_on_its_interval(each_api, table, bounds, verdict):
    body = request(table, metrics=["kappa"], requirements=[{"metric": "accuracy", **bounds}])
    result = each_api.run("evaluations", **body)["result"]
    assert (result["verdict"], result["requirements"][0]["verdict"]) == (verdict, verdict)
    assert list(result["metrics"]) == ["kappa", "accuracy"]


def test_one_failing_slice_fails_the_run(api, table):
    table = table.with_columns(pl.when(pl.int_range(2000) >= 5).then("shop").alias("shop"))
    body = request(table, slice_by=["shop"], requirements=[{"metric": "accuracy", "at_least": 0.8}])
    run = api.run("evaluations", **body)
    result = run["result"]
    assert (result["requirements"][0]["verdict"], result["verdict"]) == ("pass", "fail")
    assert [(s["value"], s["verdict"]) for s in result["slices"]] == [
        ("a", "pass"),
        ("b", "fail"),
        (None, "inconclusive"),
    ]
    for part in result["slices"]:
        rows = table.filter(pl.col("shop").eq_missing(part["value"]))
        assert values(part["report"])["accuracy"] == pytest.approx(oracle.accuracy_score(rows["y"], rows["guess"]))
    assert "small_sample" in codes(run)
    assert api.run("evaluations", **run["request"])["result"] == result


def test_costs_take_each_rows_own_amount(api, table):
    costs = [{"actual": 1, "predicted": 0, "cost": 2, "column": "amount"}, {"actual": 0, "predicted": 1, "cost": 10}]
    result = api.run("evaluations", **request(table, predicted=None, scores="p", costs=costs))["result"]
    y, p, miss = table["y"].to_numpy(), table["p"].to_numpy(), table["amount"].to_numpy() + 2
    flagged = (1 - p) * 10 < p * miss
    assert values(result)["total_cost"] == np.sum(np.where(flagged, 10 * (1 - y), miss * y))
    assert values(result)["expected_cost"] == pytest.approx(np.minimum((1 - p) * 10, p * miss).mean())
    assert result["report"]["baseline"]["total_cost"] == min(np.sum(10 * (1 - y)), np.sum(miss * y))
    assert result["verdict"] is None


def test_groups_widen_every_interval(api, table):
    copied = table.head(200).with_row_index("person")[np.repeat(np.arange(200), 9)]
    plain, grouped = (
        api.run("evaluations", **request(copied, scores="p", group_by=by))["result"]["report"]
        for by in (None, "person")
    )
    for name, method in {
        "accuracy": "wilson",
        "roc_auc": "bootstrap",
        "kappa": "bootstrap",
        "brier": "jackknife",
    }.items():
        assert grouped["metrics"][name]["interval"]["method"] == f"cluster_{method}"
        assert 2.5 < np.ptp(ends(grouped["metrics"][name])) / np.ptp(ends(plain["metrics"][name])) < 4, name
    assert grouped["curves"]["roc"]["band"]["method"] == "cluster_bootstrap"
    assert grouped["classes"][0]["metrics"]["recall"]["interval"]["method"] == "cluster_bootstrap"


def test_folds_made_elsewhere_get_the_corrected_t(api, table):
    again = table.with_columns(fold=pl.int_range(2000) // 7 % 5)
    both = pl.concat([table.with_columns(repeat=pl.lit("r1")), again.with_columns(repeat=pl.lit("r2"))])
    result = api.run("evaluations", **request(both, fold="fold", repeat="repeat"))["result"]
    scores = [oracle.accuracy_score(rows["y"], rows["guess"]) for rows in both.partition_by("repeat", "fold")]
    error = np.sqrt(np.var(scores, ddof=1) * (1 / 10 + 1 / 4))
    accuracy = result["metrics"]["accuracy"]
    assert (accuracy["value"], accuracy["folds_defined"]) == (pytest.approx(np.mean(scores)), 10)
    assert ends(accuracy) == pytest.approx(stats.t.interval(0.95, 9, np.mean(scores), error))
    # Two repeats are still 2,000 observations.
    once = stats.binomtest(int((table["y"] == table["guess"]).sum()), 2000).proportion_ci(method="wilson")
    assert ends(result["report"]["metrics"]["accuracy"]) == pytest.approx(once)


def test_a_group_in_two_folds_is_a_leak(api, table):
    assert "possible_leakage" in codes(api.run("evaluations", **request(table, fold="fold", group_by="amount")))
    apart = table.with_columns(fold=pl.col("amount") % 5)
    assert "possible_leakage" not in codes(api.run("evaluations", **request(apart, fold="fold", group_by="amount")))


def test_missing_cells_are_refused_or_dropped(api):
    body = {
        "data": {"columns": {"y": [1.5, 2.5, None, 4.5], "p": [1.0, None, 3.0, 5.5]}},
        "target": "y",
        "predicted": "p",
    }
    assert api.refused("/v1/evaluations", **body)["code"] == "missing_values"
    run = api.run("evaluations", **body, on_missing="drop")
    assert (run["result"]["report"]["n_rows"], values(run["result"])["mae"]) == (2, 0.75)
    assert "rows_dropped" in codes(run)
    assert [row["row"] for row in api.get(f"/v1/runs/{run['id']}/predictions").json()["items"]] == [0, 3]


def test_a_stored_model_decides_by_its_own_rule(api):
    # The leaves' shares of `yes` are 0.4 and 0.8.
    train = {"x": [0] * 5 + [1] * 5, "y": ["yes"] * 2 + ["no"] * 3 + ["yes"] * 4 + ["no"]}
    fit = api.run("fits", data={"columns": train}, target="y", model={"kind": "tree"}, positive="yes", threshold=0.3)
    body = {
        "data": {"columns": {"x": [0, 1], "y": ["no", "yes"]}},
        "target": "y",
        "model_id": fit["result"]["model_id"],
    }

    def accuracy(**fields):
        run = api.run("evaluations", **body | fields)
        assert api.run("evaluations", **run["request"])["result"] == run["result"]
        return values(run["result"])["accuracy"]

    assert (
        accuracy()
        == accuracy(positive="no")
        == accuracy(costs=[{"actual": "no", "predicted": "yes", "cost": 1}])
        == 0.5
    )
    assert accuracy(threshold=0.5) == 1
    assert accuracy(data={"columns": {"x": [1, 1], "y": ["maybe", "yes"]}}) == 0.5
    assert "possible_leakage" in codes(api.run("evaluations", **body | {"data": {"columns": train}}))
    dotted = {"columns": {"x": [0, 1], "y": ["no.", "yes."]}}
    assert api.refused("/v1/evaluations", **body | {"data": dotted})["code"] == "label_mismatch"


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"requirements": [{"metric": "roc_auc", "at_least": 0.5}]}, "metric_unavailable"),
        ({"requirements": [{"metric": "mse", "at_most": 1}]}, "unknown_metric"),
        ({"requirements": [{"metric": "accuracy"}]}, "invalid_request"),
        ({"requirements": [{"metric": "f1", "at_least": 0}], "intervals": {"method": "none"}}, "interval_required"),
        (
            {"requirements": [{"metric": "recall", "at_least": 0}], "target": "shop", "predicted": "shop"},
            "positive_required",
        ),
        ({"slice_by": ["p"]}, "too_many_slices"),
        ({"slice_by": ["shopp"]}, "unknown_column"),
        ({"repeat": "fold"}, "invalid_split"),
        ({"repeat": "fold", "fold": "fold"}, "invalid_split"),
        ({"predicted": None, "model_id": "mdl_none"}, "model_not_found"),
    ],
)
def test_what_can_be_known_is_refused_at_submission(api, table, fields, code):
    assert api.refused("/v1/evaluations", **request(table, **fields))["code"] == code
