"""The README's first request."""

import pytest


def test_a_tree_on_adult_beats_its_baseline(each_api):
    request = {"data": {"dataset_id": "adult"}, "target": "income", "model": {"kind": "tree", "max_depth": 8}}
    result = each_api.run("cross-validations", **request)["result"]
    accuracy = result["metrics"]["accuracy"]
    assert 0.85 < accuracy["value"] < 0.87
    assert accuracy["interval"]["lower"] < accuracy["value"] < accuracy["interval"]["upper"]
    assert result["baseline"]["accuracy"] == pytest.approx(37_155 / 48_842, abs=1e-4)
