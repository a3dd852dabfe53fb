"""Models on the adult census data."""

import numpy as np
import pytest

from tests.support.service import codes

ACCURACY = {"target": "income", "metrics": ["accuracy"]}


def test_a_tree_on_adult_beats_its_baseline(each_api):
    request = {"data": {"dataset_id": "adult"}, "target": "income", "model": {"kind": "tree", "max_depth": 8}}
    result = each_api.run("cross-validations", **request)["result"]
    accuracy = result["metrics"]["accuracy"]
    assert 0.85 < accuracy["value"] < 0.87
    assert accuracy["interval"]["lower"] < accuracy["value"] < accuracy["interval"]["upper"]
    assert result["baseline"]["accuracy"] == pytest.approx(37_155 / 48_842, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "published_error"), [({"kind": "tree", "max_depth": 8}, 0.1554), ({"kind": "gradient_boosting"}, 0.1405)]
)
def test_on_the_original_split_a_tree_beats_c45_and_boosting_beats_all(api, model, published_error):
    header, *rows = api.get("/v1/datasets/adult/file").text.splitlines(keepends=True)
    train, test = (api.upload(header + "".join(part)) for part in (rows[:32_561], rows[32_561:]))
    fit = api.run("fits", data={"dataset_id": train["id"]}, model=model, **ACCURACY)
    run = api.run("evaluations", data={"dataset_id": test["id"]}, model_id=fit["result"]["model_id"], **ACCURACY)
    assert test["n_rows"] == 16_281
    assert 1 - run["result"]["metrics"]["accuracy"]["value"] < published_error


def test_an_unpenalised_logistic_fit_warns_and_still_predicts(api):
    fit = api.run("fits", data={"dataset_id": "adult"}, model={"kind": "logistic"}, **ACCURACY)
    assert {"collinear_features", "separation"} <= codes(fit)
    assert "not_converged" not in codes(fit)
    path = f"/v1/models/{fit['result']['model_id']}/predictions"
    reply = api.ok(path, data={"dataset_id": "adult"}, keep=["income"])
    assert np.mean(np.array(reply["labels"]) == reply["kept"]["income"]) > 0.85
