"""Fits over HTTP against published values, and the pitfalls of models."""

from decimal import Decimal

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn.datasets import make_classification

from tests.support.service import codes
from tests.support.shared import pitfall, published, shared_table


def fit(api, columns, kind, target="y", **options):
    return api.run("fits", data={"columns": columns}, target=target, model={"kind": kind}, **options)


def predict(api, run, **data):
    return api.ok(f"/v1/models/{run['result']['model_id']}/predictions", data=data)


def terms(run):
    return {term["term"]: term for term in run["result"]["model"]["coefficients"]}


def test_petal_width_equals_statsmodels(api):
    iris = shared_table("iris.csv")
    *others, target = iris.columns[:4]
    run = api.run("fits", data={"dataset_id": "iris"}, target=target, features=others, model={"kind": "linear"})
    oracle = sm.OLS(iris[target].to_numpy(), sm.add_constant(iris[others].to_numpy())).fit()
    assert target == "Petal.Width"
    for field, expected in {"estimate": oracle.params, "std_error": oracle.bse, "p_value": oracle.pvalues}.items():
        assert_allclose([term[field] for term in terms(run).values()], expected, rtol=1e-10)
    assert_allclose(predict(api, run, dataset_id="iris")["values"], oracle.fittedvalues, rtol=1e-10)


@pytest.mark.parametrize(("name", "kind", "target"), [("mtcars_lm", "linear", "mpg"), ("mtcars_glm", "logistic", "am")])
def test_r_s_summaries_to_their_printed_digits(api, name, kind, target):
    run = fit(api, shared_table("mtcars.csv")[target, "wt", "hp"].to_dict(as_series=False), kind, target)
    ours = run["result"]["model"]["summary"] | run["result"]["model"]["complexity"]
    fields = {"coef": "estimate", "se": "std_error", "t": "statistic", "p": "p_value"}
    ours |= {f"{r}.{term.strip('()')}": row[field] for term, row in terms(run).items() for r, field in fields.items()}
    names = {"adj_r2": "adjusted_r2", "f": "f_statistic", "f_p": "f_p_value", "loglik": "log_likelihood"}
    for key, printed in published()["published"][name]["values"].items():
        # R stops its logistic fit a step early, which moves the errors in their fifth digit.
        slack = 1e-4 if kind == "logistic" and key.startswith("se.") else 0
        half_digit = 10.0 ** Decimal(printed).as_tuple().exponent / 2
        assert ours[names.get(key, key.removesuffix("_r"))] == pytest.approx(float(printed), slack, half_digit)


def test_m01_close_large_values_are_split(api):
    columns, right = pitfall("M01")
    run = fit(api, columns, "tree")
    assert run["result"]["model"]["tree"]["nodes"][0]["threshold"] == right["threshold"]
    assert predict(api, run, columns=columns)["labels"] == list(map(str, right["predictions"]))


@pytest.mark.parametrize(("case", "limits"), [("complete", [0, 0, 0, 1, 1, 1]), ("quasi", [0.5] * 4 + [1] * 3)])
def test_m02_separation_is_named_and_gets_no_test(api, case, limits):
    columns = pitfall("M02")[0][case]
    run = fit(api, columns, "logistic")
    assert "separation" in codes(run)
    assert [terms(run)["x"][field] for field in ("estimate", "std_error", "p_value")] == [None] * 3
    assert not run["result"]["model"]["convergence"]["converged"]
    assert_allclose(predict(api, run, columns=columns)["probabilities"]["1"], limits, atol=1e-6)


def test_m03_the_later_collinear_column_is_null(api):
    columns, right = pitfall("M03")
    run = fit(api, columns, "linear")
    expected = [right["intercept"], right["metres"], None]
    assert [term["estimate"] for term in terms(run).values()] == pytest.approx(expected)
    oracle = sm.OLS(columns["y"], sm.add_constant(columns["metres"])).fit()
    assert terms(run)["metres"]["p_value"] == pytest.approx(oracle.pvalues[1])
    assert "half_metres" in next(w["message"] for w in run["warnings"] if w["code"] == "collinear_features")


@pytest.mark.parametrize(("kind", "fallbacks"), [("linear", [15]), ("tree", [10, 20])])
def test_m06_an_unseen_category_is_answered_and_named(api, kind, fallbacks):
    given, right = pitfall("M06")
    reply = predict(api, fit(api, given["train"], kind, task="regression"), columns=given["predict"])
    assert reply["values"][0] == pytest.approx(right["west"])
    assert round(reply["values"][1], 9) in fallbacks
    assert codes(reply) == {"unseen_category"}
    assert "'shop' has 'north' in 1 row, first in row 1" in reply["warnings"][0]["message"]


def test_m07_columns_bind_by_name(api):
    given, right = pitfall("M07")
    run = fit(api, given["train"], "linear")
    rows = [dict(zip(given["predict_columns"], row, strict=True)) for row in given["predict_rows"]]
    assert predict(api, run, rows=rows)["values"] == pytest.approx([right["prediction"]])
    problem = api.refused(f"/v1/models/{run['result']['model_id']}/predictions", data={"rows": [{"a": 1}]})
    assert "lacks: 'b'" in problem["detail"]


@pytest.mark.parametrize(
    ("classes", "described", "sign"),
    [({}, "1", 1), ({"positive": 0}, "0", -1), ({"labels": [1, 0]}, "1", 1), ({"labels": [2, 0, 1]}, "1", 1)],
)
def test_log_odds_are_of_the_class_that_they_name(api, classes, described, sign):
    x, y = make_classification(60, 2, n_redundant=0, flip_y=0.4, random_state=0)
    slope = terms(fit(api, {"x": x[:, 0].tolist(), "y": y.tolist()}, "logistic", **classes))["x"]
    assert slope["label"] == described
    assert slope["estimate"] == pytest.approx(sign * sm.Logit(y, sm.add_constant(x[:, 0])).fit(disp=0).params[1])


def test_a_date_is_a_number_of_seconds(api):
    run = fit(api, {"day": ["2024-01-01", "2024-01-02", "2024-01-04"], "y": [0.5, 1.5, 3.5]}, "linear")
    assert terms(run)["day"]["estimate"] == pytest.approx(1 / 86_400)
    assert predict(api, run, columns={"day": ["2024-01-10T14:00:00+02:00"]})["values"] == pytest.approx([10])


def test_a_tree_s_rules_spell_dates(api):
    run = fit(api, {"day": ["2024-01-01", "2024-01-02"], "y": ["early", "late"]}, "tree")
    assert run["result"]["model"]["tree"]["rules"] == [
        "if day <= 2024-01-01T12:00:00 then 'early'",
        "if day > 2024-01-01T12:00:00 then 'late'",
    ]


@pytest.mark.parametrize(("strategy", "expected"), [("mean", 3.5), ("median", 2.5)])
def test_rows_without_a_target_or_a_weight_are_dropped(api, strategy, expected):
    columns = {"y": [1.5, 2.5, 7.5, None, 99], "w": [1, 2, 1, None, 0]}
    model = {"kind": "baseline", "strategy": strategy}
    run = api.run("fits", data={"columns": columns}, target="y", weight="w", model=model)
    assert "rows_dropped" in codes(run)
    assert predict(api, run, columns={"any": [1, 2]})["values"] == [expected] * 2


def test_a_large_tree_is_cut_short_and_can_be_had_whole(api):
    run = fit(api, {"x": list(range(600)), "y": (np.random.default_rng(0).permutation(600) / 2).tolist()}, "tree")
    whole = api.get(f"/v1/models/{run['result']['model_id']}/tree").json()
    assert "truncated" in codes(run)
    assert (len(whole["nodes"]), len(whole["rules"])) == (1199, 600)
    assert run["result"]["model"]["tree"]["nodes"] == whole["nodes"][:1000]
