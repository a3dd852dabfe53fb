"""The scoring entries of published.json, over HTTP."""

import pytest

from tests.support.scoring import ends, printed, values
from tests.support.service import codes
from tests.support.shared import published, shared_path, shared_table


def upload(api, name):
    return {"dataset_id": api.upload(shared_path(f"data/{name}").read_bytes())["id"]}


@pytest.mark.parametrize("name", ["kappa_high", "kappa_low", "rare_yes", "screening_test", "always_no", "always_wrong"])
def test_worked_examples_as_counts_and_as_rows(api, name):
    case = published()["worked_examples"][name]
    labels, counts = case["labels"], case["counts"]
    cells = [
        (a, p)
        for a, row in zip(labels, counts, strict=True)
        for p, n in zip(labels, row, strict=True)
        for _ in range(n)
    ]
    options = {"labels": labels, "positive": case["positive"]}
    of_counts = api.ok("/v1/scores/confusion", counts=counts, **options)
    of_rows = api.ok(
        "/v1/scores/classification", actual=[a for a, _ in cells], predicted=[p for _, p in cells], **options
    )
    for report in (of_counts, of_rows):
        assert {metric: values(report)[metric] for metric in case["metrics"]} == pytest.approx(
            case["metrics"], abs=1e-15
        )
        assert report["confusion_matrix"] == {"labels": labels, "counts": counts}
        assert report["n_rows"] == len(cells)
        majority = max(map(sum, counts)) / len(cells)
        assert report["baseline"]["accuracy"] == pytest.approx(majority)
        assert ("not_better_than_baseline" in codes(report)) == (case["metrics"]["accuracy"] <= majority)
    assert ends(of_counts["metrics"]["accuracy"]) == pytest.approx(ends(of_rows["metrics"]["accuracy"]))
    assert ends(of_counts["metrics"]["kappa"]) == pytest.approx(ends(of_rows["metrics"]["kappa"]), abs=0.05)


@pytest.mark.parametrize("prefix", ["", "weighted."])
def test_yardstick_two_classes(api, prefix):
    right = published()["published"]["two_class_example"]["values"]
    request = {"target": "truth", "predicted": "predicted", "scores": "Class1", "positive": "Class1"}
    run = api.run(
        "evaluations", data=upload(api, "two_class_example.csv"), weight="weight" if prefix else None, **request
    )
    for metric in (name for name in right if "." not in name):
        assert values(run["result"])[metric] == printed(right[prefix + metric]), metric


def test_yardstick_four_classes(api):
    right, labels = published()["published"]["hpc_cv"]["values"], ["VF", "F", "M", "L"]
    request = {"target": "obs", "predicted": "pred", "probabilities": {label: label for label in labels}}
    run = api.run("evaluations", data=upload(api, "hpc_cv.csv"), labels=labels, ordinal=True, **request)
    for metric, text in right.items():
        assert values(run["result"])[metric.replace("hand_till", "roc_auc")] == printed(text), metric


def test_proc_areas_and_delong_test(api):
    right = published()["published"]["asah"]["values"]
    result = api.run(
        "comparisons",
        data=upload(api, "asah.csv"),
        target="outcome",
        positive="Poor",
        candidates=[{"name": name, "scores": name} for name in ("wfns", "s100b")],
        criteria=[{"metric": "roc_auc"}],
    )["result"]
    for candidate in result["candidates"]:
        assert values(candidate)["roc_auc"] == printed(right[f"auc.{candidate['name']}"])
    (pair,) = result["pairs"]
    test = {key.rpartition(".")[2]: printed(text) for key, text in right.items() if key.startswith("delong_test")}
    assert (pair["test"], pair["statistic"], pair["p_value"]) == ("delong", test["z"], test["p"])
    assert ends(pair["difference"]) == (test["diff_low"], test["diff_high"])
    assert (pair["verdict"], result["verdict"]) == ("better", "pass")


def test_mcnemar(api):
    table = shared_table("mcnemar_approval.csv").to_dict(as_series=False)
    (pair,) = api.run(
        "comparisons",
        data={"columns": table | {"truth": ["Approve"] * len(table["first"])}},
        target="truth",
        candidates=[{"name": name, "predicted": name} for name in table],
        criteria=[{"metric": "accuracy"}],
    )["result"]["pairs"]
    assert (pair["test"], pair["statistic"]) == ("mcnemar_exact", 150)
    assert pair["p_value"] == pytest.approx(3.7159361395713866e-05, rel=1e-10)
    assert pair["difference"]["value"] == pytest.approx((150 - 86) / 1600)


def test_nadeau_and_bengio(api):
    right = published()["published"]["nadeau_bengio"]["values"]
    scores = shared_table("nadeau_bengio_scores.csv").drop("repeat", "fold").to_dict(as_series=False)
    result = api.ok("/v1/scores/folds", scores=scores, n_train=90, n_test=10, direction="maximize")
    for name, estimate in result["estimates"].items():
        assert estimate["value"] == printed(right[f"mean.{name}"])
    assert len(result["pairs"]) == 6
    for pair in result["pairs"]:
        key = f"{pair['a']}_vs_{pair['b']}"
        assert pair["statistic"] == printed(right[f"t.{key}"])
        assert min(1, pair["p_value"] / 2 * 6) == printed(right[f"p_one_sided_bonferroni.{key}"])
        assert pair["verdict"] == ("better" if pair["b"] == "2_poly" else "inconclusive")
    low, high = (printed(right[f"interval95.rbf_vs_linear.{end}"]) for end in ("low", "high"))
    assert ends(result["pairs"][0]["difference"]) == (low, high)
