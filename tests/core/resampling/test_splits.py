"""Sizes, strata and seeds of splits, and that no test row reaches its fold's model."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn import model_selection

from foldwise.core.models.registry import MODELS
from foldwise.core.resampling.splits import Holdout, KFold, make_folds
from tests.support.fitting import DEFAULTS, sample_of

LABELS = np.random.default_rng(0).choice(list("abc"), 103, p=[0.6, 0.3, 0.1])


def rows_tested(splitter, seed=0, labels=LABELS, numbers=None):
    folds = list(make_folds(splitter, sample_of({}, labels), seed, numbers or range(splitter.folds * splitter.repeats)))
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
    times = np.bincount(np.concatenate(rows_tested(Holdout(0.25, 2000, True), labels=list("aaaaabbc"))))
    assert np.abs(times - 500).max() < 4 * np.sqrt(2000 * 0.25 * 0.75)


@pytest.mark.parametrize("splitter", [KFold(3, 2, stratify=True), Holdout(repeats=6, stratify=True)])
def test_folds_follow_from_the_seed_and_their_number_alone(splitter):
    tested = rows_tested(splitter)
    assert len({tuple(rows) for rows in tested + rows_tested(splitter, seed=1)}) == 12
    assert rows_tested(splitter, numbers=[4, 1]) == [tested[4], tested[1]]
    assert rows_tested(splitter, labels=[{"a": "z", "b": "y", "c": "x"}[label] for label in LABELS]) == tested


@pytest.mark.parametrize(
    ("kind", "options", "has_classes"),
    [
        ("baseline", {"strategy": "median"}, False),
        ("linear", {"l2": 0.1}, False),
        ("logistic", {}, True),
        ("tree", {"criterion": "mse"}, False),
        ("tree", {"criterion": "gini", "min_samples_leaf": 2}, True),
    ],
)
def test_changing_the_test_rows_changes_no_bit_of_the_model(kind, options, has_classes):
    def fit(tampered):
        random = np.random.default_rng(0)
        number, level = random.normal(size=400).round(1), random.choice([*"bdfh", None], 400)
        y, weights = random.choice(list("pqr"), 400) if has_classes else random.normal(size=400), random.random(400)
        if tampered:
            # Enough new values to change how the tree bins the column.
            number[100:] = np.append(random.normal(size=299) * 3, np.nan)
            level[100:], weights[100:], y[100:] = random.choice(list("acez"), 300), 1e6, y[0]
        sample = sample_of({"number": number, "level": level}, y, weights).take(np.arange(100))
        model = MODELS[kind].fit(sample, DEFAULTS | options)
        return model.to_state(), model.predict(sample.table.features, sample.rows)

    (state, output), (tampered_state, tampered_output) = fit(False), fit(True)
    assert_equal(tampered_state, state)
    assert_array_equal(tampered_output, output)
