"""Trees against scikit-learn and brute force."""

import itertools
import re
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise.core.models.tree.model import Tree
from foldwise.core.models.tree.reading import read_rules
from tests.support.fitting import Fit, sample_of, settled

every_criterion = pytest.mark.parametrize("criterion", ["gini", "entropy", "mse"])


def problem(criterion, seed=0, n_rows=600):
    """The first column has few values and the others many, so both ways of binning are used."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 3)).astype(np.float32).astype(float)
    x[:, 0] = np.round(x[:, 0] * 4)
    y = x[:, 0] / 4 + x[:, 1] * x[:, 2] + random.normal(size=n_rows)
    return x, y if criterion == "mse" else np.digitize(y, [-0.7, 0.7]), random.uniform(0.5, 2, n_rows)


@every_criterion
@pytest.mark.parametrize("missing", [0, 0.15])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_leaf": 25},
        {"ccp_alpha": 0.015, "min_samples_leaf": 8},
        {"max_depth": 4, "max_leaf_nodes": 12, "min_samples_leaf": 10, "ccp_alpha": 0.004},
    ],
    ids=str,
)
def test_a_tree_equals_scikit_learn(criterion, limits, missing):
    for seed in range(3):
        x, y, weights = problem(criterion, seed)
        x[np.random.default_rng(seed).random(x.shape) < missing] = np.nan
        fit = Fit("tree", x, y, weights, criterion=criterion, **limits)
        if criterion == "mse":
            oracle = DecisionTreeRegressor(random_state=0, **limits).fit(x, y, weights)
        else:
            oracle = DecisionTreeClassifier(criterion=criterion, random_state=0, **limits).fit(x, y, weights)
        predict = oracle.predict if criterion == "mse" else oracle.predict_proba
        assert_allclose(fit.predict(), predict(x), atol=1e-10)
        assert_allclose(np.sort(fit.model.nodes.impurity), np.sort(oracle.tree_.impurity), atol=1e-10)
        # With missing cells, two features can often cut off the same single row.
        if not missing:
            assert_allclose(list(fit.explanation.importances.values()), oracle.feature_importances_, atol=1e-10)
            unseen = problem(criterion, seed + 10)[0]
            assert_allclose(fit.predict(unseen), predict(unseen), atol=1e-10)


@every_criterion
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_tree_without_weights_equals_scikit_learn(criterion, n_classes):
    x, y, _ = problem(criterion, n_rows=3000)
    y, limits = y if criterion == "mse" else y % n_classes, {"max_depth": 4, "min_samples_leaf": 60}
    fit = Fit("tree", x, y, criterion=criterion, **limits)
    if criterion == "mse":
        assert_allclose(fit.predict(), DecisionTreeRegressor(**limits).fit(x, y).predict(x), atol=1e-10)
    else:
        oracle = DecisionTreeClassifier(criterion=criterion, random_state=0, **limits).fit(x, y)
        assert_allclose(fit.predict(), oracle.predict_proba(x), atol=1e-10)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("limits", [{"max_depth": 5}, {"max_leaf_nodes": 200}, {"min_samples_leaf": 4}], ids=str)
@pytest.mark.parametrize("has_copies", [False, True])
def test_subtracting_a_sibling_s_counts_changes_no_node(criterion, n_classes, limits, has_copies, monkeypatch):
    random = np.random.default_rng(0)
    columns = {
        "few": np.where(random.random(3000) < 0.1, np.nan, random.integers(40, size=3000)),
        "many": random.normal(size=3000),
        "shop": random.choice([*"abcdefghijkl", None], 3000),
    }
    sample = sample_of(columns, random.choice(list("pqr")[:n_classes], 3000))
    sample = sample.with_counts(random.integers(4, size=3000)) if has_copies else sample
    spec, grown = settled("tree", sample, criterion=criterion, **limits), []
    # With room for none, for too few, and for all.
    for room in (0, 3, 1000):
        monkeypatch.setattr("foldwise.core.models.tree.growth.MOST_HISTOGRAMS", room)
        grown.append(Tree.fit(sample, spec).to_state())
    np.testing.assert_equal(grown[1:], [grown[0]] * 2)


@pytest.mark.parametrize("criterion", ["gini", "mse"])
def test_lists_that_carry_their_targets_change_no_node(criterion, monkeypatch):
    random = np.random.default_rng(0)
    x = random.normal(size=(3000, 3)).round(2)
    y = x.sum(axis=1) + random.normal(size=3000)
    columns = {"a": np.where(x[:, 0] > 1, np.nan, x[:, 0]), "b": x[:, 1], "shop": x[:, 2].astype(str)}
    sample = sample_of(columns, y + 100 if criterion == "mse" else (y > 0).astype(str)).take(np.arange(100, 2900))
    spec = settled("tree", sample, criterion=criterion, min_samples_leaf=2)
    plain = Tree.fit(sample, spec).to_state()
    monkeypatch.setattr("foldwise.core.models.tree.growth.FEWEST_CARRIED", 1)
    np.testing.assert_equal(Tree.fit(sample, spec).to_state(), plain)


def risk(criterion, y, weights):
    if criterion == "mse":
        return weights @ (y - np.average(y, weights=weights)) ** 2
    shares = np.bincount(y, weights)[np.unique(y)] / weights.sum()
    return weights.sum() * (shares @ (1 - shares if criterion == "gini" else -np.log2(shares)))


@every_criterion
@pytest.mark.parametrize(("n_levels", "n_classes", "min_leaf"), [(9, 2, 1), (7, 5, 1), (6, 2, 25)])
def test_a_split_of_categories_is_the_best_of_all_subsets(criterion, n_levels, n_classes, min_leaf):
    for seed in range(12):
        random = np.random.default_rng(seed)
        level, y, weights = random.integers(n_levels, size=70), random.integers(n_classes, size=70), random.random(70)
        sides = (np.array([False, *subset])[level] for subset in product([False, True], repeat=n_levels - 1))
        best = min(
            risk(criterion, y[side], weights[side]) + risk(criterion, y[~side], weights[~side])
            for side in sides
            if min_leaf <= side.sum() <= 70 - min_leaf
        )
        cells = [f"level {code}" if code else None for code in level]
        fit = Fit("tree", {"c": cells}, y, weights, criterion=criterion, max_depth=1, min_samples_leaf=min_leaf)
        nodes = fit.model.nodes
        assert nodes.share[1:] @ nodes.impurity[1:] * weights.sum() == pytest.approx(best)


def holds(condition, row):
    name = re.search("number|level", condition)[0]
    cell, phrase = row[name], condition.removesuffix(" (or missing)")
    if cell is None or cell != cell:
        return phrase != condition or phrase.endswith("is missing")
    if phrase.endswith("missing"):
        return phrase.endswith("is not missing")
    if name == "level":
        return (cell in re.findall("'(.*?)'", phrase)) == (" is one of " in phrase)
    return eval(phrase, {"number": cell})


@pytest.mark.parametrize("seed", range(5))
def test_each_row_meets_the_rule_of_its_own_leaf_and_no_other(seed):
    random = np.random.default_rng(seed)
    numbers, levels = [np.nan, -1, 0, 1e-7, 2, 3], [None, *"abcde"]
    train = {"number": random.choice(numbers, 50), "level": random.choice(levels, 50)}
    fit = Fit("tree", train, random.normal(size=50), criterion="mse")
    rules = list(read_rules(fit.model))
    for number, level in product([*numbers, 0.5, 2.5, 9], [*levels, "unseen"]):
        row = {"number": number, "level": level}
        (leaf,) = (leaf for leaf, conditions in rules if all(holds(condition, row) for condition in conditions))
        assert fit.predict({"number": [number], "level": [level]}) == fit.model.nodes.value[leaf]


@pytest.mark.parametrize("x", [[1, np.nextafter(1, 2)], [-1.7e308, 1.7e308], [0, 5e-324], [1, np.nan], ["a", None]])
def test_any_two_different_cells_can_be_split(x):
    assert Fit("tree", {"x": x}, [3, 4], criterion="mse").predict().tolist() == [3, 4]


@pytest.mark.parametrize(
    ("x", "y"), [([1], [5]), ([1, 2, 3], [0.1] * 3), ([7, 7], [1, 2]), ([np.nan] * 2, [1, 2]), ([None] * 2, [1, 2])]
)
def test_nothing_to_split_gives_one_leaf(x, y):
    fit = Fit("tree", {"x": x}, y, criterion="mse")
    assert len(fit.model.nodes) == 1
    assert_allclose(fit.predict(), np.mean(y))


@pytest.mark.parametrize("n_values", [255, 256, 257])
@pytest.mark.parametrize("as_text", [False, True])
def test_a_full_tree_learns_every_row_on_either_side_of_the_histogram_s_size(n_values, as_text):
    x = [*map(str, range(n_values)), None] if as_text else [*range(n_values), np.nan]
    y = 1e9 + np.random.default_rng(0).permutation(len(x))
    assert_array_equal(Fit("tree", {"x": x}, y, criterion="mse").predict(), y)


@every_criterion
@pytest.mark.parametrize("light", [1e-9, 1e-20, 1e-300])
def test_nearly_weightless_rows_do_not_disturb_the_others(criterion, light):
    x, y, weights = problem(criterion)
    heavy = np.arange(len(y)) % 3 > 0
    fit = Fit("tree", x, y, weights * np.where(heavy, 1e40, 1e40 * light), criterion=criterion, max_depth=3)
    alone = Fit("tree", x[heavy], y[heavy], weights[heavy], criterion=criterion, max_depth=3)
    assert_allclose(fit.predict(x[heavy]), alone.predict(), atol=1e-6)
    assert np.isfinite(fit.predict()).all()


@every_criterion
def test_the_training_rows_go_down_to_where_growing_left_them(criterion):
    x, y, weights = problem(criterion)
    columns = {"x": np.where(x[:, 2] > 1, np.nan, x[:, 1]), "shop": [None if c > 4 else str(c) for c in x[:, 0]]}
    fit = Fit("tree", columns, y, weights * (x[:, 1] < 1), criterion=criterion, max_depth=7)
    assert fit.model.deepest is not None
    assert_array_equal(fit.predict(), fit.predict(columns)[fit.sample.rows])


@pytest.mark.parametrize("max_leaf_nodes", [None, 9])
def test_trees_read_off_one_deep_tree_equal_their_own_fits(max_leaf_nodes):
    random = np.random.default_rng(0)
    columns = {"x": random.normal(size=300), "shop": random.choice([*"abcdef", None], 300)}
    sample = sample_of(columns, random.choice(list("pqr"), 300))
    specs = [
        settled("tree", sample, max_depth=depth, ccp_alpha=alpha, min_samples_leaf=leaf, max_leaf_nodes=max_leaf_nodes)
        for depth, alpha, leaf in itertools.product([1, 3, 6, None], [0, 0.004], [1, 5])
    ]
    halves = sample.rows[::2], sample.rows[1::2]
    for spec, shared in zip(specs, Tree.fit_many(sample, specs), strict=True):
        own = Tree.fit(sample, spec)
        assert (shared.nodes.n_leaves, shared.size(sample, spec)) == (own.nodes.n_leaves, own.size(sample, spec))
        stored = Tree.from_state(own.to_state())
        for rows in (sample.rows, *halves):
            assert_array_equal(*(tree.predict(sample.table.features, rows) for tree in (shared, stored)))


def test_nearly_weightless_missing_cells_can_be_split_off():
    weights = [1, 1e-12, 1e-12, 1e-12, 1e-12, 1]
    fit = Fit("tree", {"x": [2, 2, 0, np.nan, 8, 7]}, list("ababaa"), weights, criterion="gini")
    assert fit.predict()[[0, 5], 0] == pytest.approx(1)


@pytest.mark.parametrize("n_levels", [9, 62, 63, 64, 65, 300])
def test_new_rows_find_their_level_s_leaf_however_many_levels_there_are(n_levels, monkeypatch):
    monkeypatch.setattr("foldwise.core.models.tree.nodes.FEWEST_ROUTED", 3)
    random = np.random.default_rng(n_levels)
    levels, means = np.arange(n_levels).astype(str), random.normal(size=n_levels)
    fit = Fit("tree", {"shop": levels}, means, criterion="mse")
    # Beside a word the levels sort as text, and so get other codes than in training.
    chosen = random.permutation(n_levels)[3:]
    predicted = fit.predict({"shop": [*levels[chosen], "elsewhere", None]})
    assert_array_equal(predicted[:-2], means[chosen])
    assert predicted[-2] == predicted[-1]


def test_rows_that_go_down_side_by_side_end_where_they_would_node_by_node(monkeypatch):
    def table(seed, levels):
        random = np.random.default_rng(seed)
        x = random.normal(size=(3000, 2)) * [1e300, 50]
        x[random.random(x.shape) < 0.1] = np.nan
        return {"huge": x[:, 0], "whole": np.round(x[:, 1]), "shop": random.choice([None, *levels], 3000)}

    fit = Fit("tree", table(0, "bcdefg"), np.random.default_rng(2).normal(size=3000), criterion="mse")
    assert len(fit.model.nodes) > 2000
    routed = fit.predict(table(1, "abdefg"))
    monkeypatch.setattr("foldwise.core.models.tree.nodes.FEWEST_ROUTED", np.inf)
    assert_array_equal(routed, fit.predict(table(1, "abdefg")))
