"""Rows in time order, rows that stand for many, and the warnings of intervals that may be too narrow."""

import numpy as np
import pytest
from scipy.signal import lfilter

from foldwise.errors import InvalidInputError
from tests.support.direct_runs import run_here
from tests.support.scoring import ends
from tests.support.service import codes

DAYS = (np.datetime64("2020-01-01") + np.arange(600)).astype(str)


def forecasts(correlation, seed=0):
    random = np.random.default_rng(seed)
    y = random.normal(size=600) * 3
    return {"y": y, "p": y + lfilter([1], [1, -correlation], random.normal(size=600)), "day": DAYS}


def shuffled(columns):
    order = np.random.default_rng(1).permutation(len(columns["y"]))
    return {name: cells[order] for name, cells in columns.items()}


def evaluate(columns, **body):
    return run_here("evaluation", columns, **{"predicted": "p", "metrics": ["mae"], "curve_points": 0} | body)


def test_time_order_comes_from_its_column_and_widens_what_it_should():
    columns = forecasts(0.8)
    plain, ordered, mixed = (
        evaluate(own, order_by=by, metrics=["mean_signed_difference"])["result"]["metrics"]["mean_signed_difference"]
        for own, by in ((columns, None), (columns, "day"), (shuffled(columns), "day"))
    )
    assert ends(mixed) == pytest.approx(ends(ordered))
    # The mean of an AR(1) series has (1 + 0.8) / (1 - 0.8) times the variance.
    assert np.ptp(ends(ordered)) / np.ptp(ends(plain)) == pytest.approx(3, rel=0.35)
    assert ordered["interval"]["method"] == "block_jackknife"


def test_alike_neighbours_are_pointed_out_in_the_tables_order_or_a_dates():
    columns = forecasts(0.8)
    assert "autocorrelated" in codes(evaluate({"y": columns["y"], "p": columns["p"]}))
    (warning,) = evaluate(shuffled(columns))["warnings"]
    assert (warning["code"], "Set `order_by` to 'day'" in warning["message"]) == ("autocorrelated", True)
    assert not codes(evaluate(columns, order_by="day")) & {"autocorrelated", "heavy_tails"}


def test_independent_rows_get_no_warning_even_when_sorted():
    for seed in range(20):
        columns = forecasts(0, seed)
        assert not evaluate(columns, metrics=["mae", "mse"])["warnings"]
    columns["p"] = columns["y"] / 2
    order = np.argsort(columns["y"])
    assert not evaluate({name: columns[name][order] for name in "yp"})["warnings"]


@pytest.mark.parametrize(("cells", "code"), [(["May", "June"], "wrong_column_type"), ([3, 3], "single_group")])
def test_a_column_that_gives_no_order_is_refused(cells, code):
    with pytest.raises(InvalidInputError) as refusal:
        evaluate(forecasts(0) | {"when": cells * 300}, order_by="when")
    assert (refusal.value.code, refusal.value.location) == (code, "order_by")


def test_a_few_large_losses_are_pointed_out_for_the_metrics_that_they_sway():
    columns = forecasts(0)
    columns["p"][7] += 12
    (warning,) = evaluate(columns, metrics=["mae", "rmse"])["warnings"]
    assert (warning["code"], "variance of rmse." in warning["message"]) == ("heavy_tails", True)


def numbers_in(value):
    if isinstance(value, dict):
        return [number for name, own in value.items() if name != "curves" for number in numbers_in(own)]
    if isinstance(value, list):
        return [number for own in value for number in numbers_in(own)]
    return [value] if isinstance(value, int | float) else []


def counted(n_rows, is_of_classes):
    random = np.random.default_rng(3)
    y = random.integers(2, size=n_rows) if is_of_classes else random.normal(size=n_rows)
    a, b = (1 / (1 + np.exp(1 - 2 * y - random.normal(size=n_rows))) for _ in "ab")
    columns = {"y": y, "a": a, "b": b, "w": random.random(n_rows) + 0.5, "g": np.arange(n_rows) % 20}
    return columns | {"n": random.integers(0, 5 if n_rows < 1000 else 60, size=n_rows)}


def compare_both_forms(columns, judged, **body):
    source = "scores" if columns["y"].dtype.kind == "i" else "predicted"
    body |= {"candidates": [{"name": n, source: n} for n in "ab"], "criteria": [{"metric": m} for m in judged]}
    expanded = {name: cells.repeat(columns["n"]) for name, cells in columns.items()}
    return (
        run_here("comparison", own, frequency=by, **body)["result"] for own, by in ((columns, "n"), (expanded, None))
    )


@pytest.mark.parametrize("design", [{}, {"weight": "w"}, {"group_by": "g"}, {"order_by": "g"}, {"fold": "g"}])
@pytest.mark.parametrize(
    "metrics", [["accuracy", "f1", "roc_auc", "average_precision", "log_loss"], ["mae", "r2", "median_absolute_error"]]
)
def test_a_row_with_a_frequency_is_that_many_rows(metrics, design):
    short, long = compare_both_forms(counted(150, "f1" in metrics), metrics, **design)
    assert numbers_in(short) == pytest.approx(numbers_in(long), rel=1e-6, abs=1e-9)


def test_frequencies_too_many_to_write_out_give_the_same_width():
    short, long = compare_both_forms(
        counted(5000, True), ["average_precision"], metrics=["average_precision"], curve_points=0
    )
    assert np.ptp(ends(short["pairs"][0]["difference"])) == pytest.approx(
        np.ptp(ends(long["pairs"][0]["difference"])), rel=0.12
    )


@pytest.mark.parametrize("counts", [[1.5, 1], [-1, 2], [0, 0]])
def test_a_frequency_that_is_no_count_is_refused(counts):
    with pytest.raises(InvalidInputError) as refusal:
        evaluate(forecasts(0) | {"n": counts * 300}, frequency="n")
    assert refusal.value.code == "invalid_frequencies"


def test_repeats_in_time_order_are_no_further_rows():
    y = np.tile(np.arange(40) % 2, 10)
    columns = {"y": y, "p": y, "day": np.arange(400) % 40, "fold": np.arange(400) % 5, "repeat": np.arange(400) // 40}
    run = evaluate(columns, metrics=["accuracy"], fold="fold", repeat="repeat", order_by="day")
    assert ends(run["result"]["metrics"]["accuracy"])[0] == pytest.approx(40 / (40 + 1.96**2), abs=1e-3)


def test_shuffled_folds_do_not_hide_alike_neighbours():
    columns = forecasts(0.9) | {"fold": np.arange(600) % 10}
    folded, whole = (evaluate(columns, order_by="day", fold=by)["result"]["metrics"]["mae"] for by in ("fold", None))
    assert np.ptp(ends(folded)) >= np.ptp(ends(whole)) - 1e-9


def test_one_episode_of_positives_gives_an_auc_no_interval():
    y = (np.abs(np.arange(600) - 310) < 8) * 1
    columns = {"y": y, "s": y + np.random.default_rng(0).normal(size=600), "shop": np.arange(600) // 20}
    run = run_here("evaluation", columns, scores="s", group_by="shop", metrics=["roc_auc"])
    assert run["result"]["metrics"]["roc_auc"]["interval"] is None


def test_a_slice_of_one_group_goes_by_time_alone():
    columns = forecasts(0) | {"shop": np.arange(600) % 3}
    run = evaluate(columns, group_by="shop", order_by="day", slice_by=["shop"])
    assert {part["metrics"]["mae"]["interval"]["method"] for part in run["result"]["slices"]} == {"block_jackknife"}


@pytest.mark.parametrize("design", [{"order_by": "day"}, {"intervals": {"method": "bootstrap"}}])
def test_heavy_tails_are_seen_whatever_the_method(design):
    columns = forecasts(0)
    columns["p"][7] += 60
    assert "heavy_tails" in codes(evaluate(columns, metrics=["mse"], **design))


def test_a_class_that_comes_in_one_episode_is_pointed_out():
    y = (np.abs(np.arange(3600) - 1800) < 30) * 1
    columns = {"y": y, "s": y + np.random.default_rng(0).normal(size=3600), "t": np.arange(3600)}
    assert "small_sample" in codes(run_here("evaluation", columns, scores="s", order_by="t", metrics=["roc_auc"]))


def test_a_selection_warns_of_heavy_tails_in_its_metric():
    columns = forecasts(0)
    columns["y"][7] += 100
    candidates = [{"name": kind, "model": {"kind": kind}} for kind in ("linear", "baseline")]
    assert "heavy_tails" in codes(run_here("selection", columns, features=["p"], candidates=candidates, metric="mse"))
