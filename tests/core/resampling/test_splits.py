"""Sizes, strata and seeds of splits."""

import numpy as np
import pytest
from sklearn import model_selection

from foldwise.core.resampling.bootstrap import Bootstrap
from foldwise.core.resampling.splits import Holdout, KFold, TimeSeries
from tests.support.fitting import sample_of
from tests.support.shared import pitfall

LABELS = np.random.default_rng(0).choice(list("abc"), 103, p=[0.6, 0.3, 0.1])


def rows_tested(splitter, seed=0, labels=LABELS, numbers=None):
    sample = sample_of({}, labels).at(seed=seed)
    folds = list(splitter.make_folds(sample, numbers or range(splitter.n_folds(sample))))
    for fold in folds:
        assert sorted([*fold.train.rows, *fold.test.rows]) == list(range(len(labels)))
    return [fold.test.rows.tolist() for fold in folds]


@pytest.mark.parametrize("folds", [2, 7, 103])
@pytest.mark.parametrize("stratify", [False, True])
def test_k_folds_test_each_row_once_in_even_parts(folds, stratify):
    tested = rows_tested(KFold(folds, stratify=stratify))
    assert sorted(np.concatenate(tested)) == list(range(103))
    assert np.ptp([len(rows) for rows in tested]) <= 1
    for label in "abc" * stratify:
        assert np.ptp([np.sum(LABELS[rows] == label) for rows in tested]) <= 1


@pytest.mark.parametrize(("stratify", "oracle"), [(False, "KFold"), (True, "StratifiedKFold")])
def test_unshuffled_folds_are_scikit_learn_s(stratify, oracle):
    expected = [test.tolist() for _, test in getattr(model_selection, oracle)(5).split(LABELS, LABELS)]
    assert rows_tested(KFold(5, shuffle=False, stratify=stratify)) == expected


@pytest.mark.parametrize(("fraction", "size"), [(0.001, 1), (0.33, 34), (0.99, 102)])
def test_a_holdout_rounds_up_and_gives_each_class_its_share(fraction, size):
    for rows in rows_tested(Holdout(fraction, repeats=20, stratify=True)):
        assert len(set(rows)) == size
        for label in "abc":
            assert abs(np.sum(LABELS[rows] == label) - np.mean(label == LABELS) * size) < 1


def test_a_holdout_tests_every_row_equally_often():
    times = np.bincount(np.concatenate(rows_tested(Holdout(0.25, True, repeats=2000), labels=list("aaaaabbc"))))
    assert np.abs(times - 500).max() < 4 * np.sqrt(2000 * 0.25 * 0.75)


@pytest.mark.parametrize("splitter", [KFold(3, repeats=2, stratify=True), Holdout(repeats=6, stratify=True)])
def test_folds_follow_from_the_seed_and_their_number_alone(splitter):
    tested = rows_tested(splitter)
    assert len({tuple(rows) for rows in tested + rows_tested(splitter, seed=1)}) == 12
    assert rows_tested(splitter, numbers=[4, 1]) == [tested[4], tested[1]]
    assert rows_tested(splitter, labels=[{"a": "z", "b": "y", "c": "x"}[label] for label in LABELS]) == tested


def groups_of_uneven_size(seed):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(80), random.geometric(0.15, 80))
    return groups, np.where(random.random(len(groups)) < random.beta(0.5, 2, 80)[groups], "yes", "no")


def test_grouped_folds_are_whole_and_about_as_even_as_scikit_learn_s():
    ours, theirs = [], []
    for seed in range(10):
        groups, labels = groups_of_uneven_size(seed)
        tested = rows_tested(KFold(5, stratify=True, groups=groups), seed, labels)
        assert sum(len(set(groups[rows])) for rows in tested) == 80
        oracle = model_selection.StratifiedGroupKFold(5, shuffle=True, random_state=seed).split(labels, labels, groups)
        for spreads, folds in [(ours, tested), (theirs, [test for _, test in oracle])]:
            spreads.append(np.std([np.mean(labels[rows] == "yes") for rows in folds]))
    assert np.mean(ours) < np.mean(theirs) + 0.01


def test_grouped_holdouts_are_whole_near_their_fraction_and_differ_by_repeat():
    groups, labels = groups_of_uneven_size(0)
    tested = rows_tested(Holdout(0.25, stratify=True, groups=groups, repeats=10), labels=labels)
    assert len(set(map(tuple, tested))) == 10
    for rows in tested:
        assert not set(groups[rows]) & set(np.delete(groups, rows))
        assert len(rows) / len(groups) == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize(
    "splitter", [KFold(3, groups=np.arange(103) // 51), Holdout(0.01, groups=np.arange(103) // 51)]
)
def test_no_side_is_empty_however_uneven_the_groups(splitter):
    assert all(0 < len(rows) < 103 for rows in rows_tested(splitter))


@pytest.mark.parametrize(("folds", "gap"), [(2, 0), (5, 0), (7, 4)])
def test_time_series_folds_are_scikit_learn_s_in_the_order_of_time(folds, gap):
    times = np.random.default_rng(0).permutation(103)
    ours = TimeSeries(times, folds, gap).make_folds(sample_of({}, LABELS), range(folds))
    for fold, (train, test) in zip(ours, model_selection.TimeSeriesSplit(folds, gap=gap).split(times), strict=True):
        assert (sorted(times[fold.train.rows]), sorted(times[fold.test.rows])) == (list(train), list(test))


def test_rows_of_one_time_are_never_on_both_sides():
    times = np.random.default_rng(0).integers(9, size=103)
    for fold in TimeSeries(times, 4).make_folds(sample_of({}, LABELS), range(4)):
        assert times[fold.train.rows].max() < times[fold.test.rows].min()


def test_r07_copies_of_a_drawn_row_stay_on_one_side():
    case, right = pitfall("R07")
    bootstrap = Bootstrap(sample_of({}, case["row_ids"]))
    for draws, out_of_bag in zip(case["bootstrap_draws"], right["out_of_bag"], strict=True):
        drawn, left_out = bootstrap.of_draws(np.array(draws))
        assert (left_out.rows.tolist(), drawn.rows.repeat(drawn.counts).tolist()) == (out_of_bag, sorted(draws))
        for fold in KFold(case["inner_folds"]).make_folds(drawn, range(2)):
            assert not set(fold.train.rows) & set(fold.test.rows)
            assert fold.train.size + fold.test.size == len(draws)
