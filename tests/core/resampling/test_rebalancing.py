"""Rebalancing a sample."""

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.class_weight import compute_sample_weight

from foldwise.core.resampling.rebalancing import Rebalancing, class_sizes
from foldwise.errors import InvalidInputError
from tests.support.fitting import sample_of
from tests.support.shared import pitfall

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(200, 2)) * [1, 1e6]
LABELS = np.repeat(["no", "yes"], [170, 30])


@pytest.mark.parametrize("ratio", [1, 0.5, 0.35])
@pytest.mark.parametrize(
    ("kind", "oracle"),
    [("undersample", RandomUnderSampler), ("oversample", RandomOverSampler), ("smote", RandomOverSampler)],
)
def test_sizes_equal_imbalanced_learn_s(kind, oracle, ratio):
    balanced, _ = Rebalancing(kind, ratio).apply(sample_of(X, LABELS))
    expected = oracle(sampling_strategy=ratio, random_state=0).fit_resample(X, LABELS)[1]
    assert class_sizes(balanced).tolist() == np.unique(expected, return_counts=True)[1].tolist()
    assert (balanced.counts.max() > 1) == (kind == "oversample")


@pytest.mark.parametrize("kind", ["undersample", "oversample", "smote", "class_weights"])
def test_classes_that_are_even_enough_are_left_alone(kind):
    balanced, _ = Rebalancing(kind, 0.1).apply(sample_of(X, LABELS))
    assert (len(balanced), set(balanced.mass)) == (200, {1})


def test_class_weights_are_scikit_learn_s_but_for_their_scale():
    weights = Rebalancing("class_weights").apply(sample_of(X, LABELS))[0].weights
    assert_allclose(weights / weights.mean(), compute_sample_weight("balanced", LABELS))


def test_smote_draws_toward_the_nearest_rows_of_the_class_by_scaled_distance():
    made = Rebalancing("smote", neighbors=3).synthesise(sample_of(X, LABELS))
    nearest = 170 + NearestNeighbors(n_neighbors=3).fit(X[170:] / X.std(axis=0)).kneighbors()[1]
    assert (nearest[made.bases - 170] == made.partners[:, None]).any(axis=1).all()
    assert_allclose(made.between(X[:, 0]), X[made.bases, 0] + made.gaps * (X[made.partners, 0] - X[made.bases, 0]))


def test_r04_a_tiny_class_lowers_the_neighbours_and_one_row_is_refused():
    case, right = pitfall("R04")
    sample = sample_of({"x": case["x"]}, list(map(str, case["y"])))
    balanced, (notice,) = Rebalancing("smote").apply(sample)
    new = balanced.table.features["x"][len(sample) :]
    assert len(new) == right["synthetic_rows"]
    assert right["synthetic_range"][0] <= new.min() < new.max() <= right["synthetic_range"][1]
    assert (notice.code, f"so {right['effective_k']}" in notice.message) == ("neighbors_reduced", True)
    with pytest.raises(InvalidInputError, match="'1' has only one"):
        Rebalancing("smote").check(sample.take(np.arange(9)))


@pytest.mark.parametrize("seed", range(5))
def test_r05_categories_are_voted(seed):
    case, right = pitfall("R05")
    sample = sample_of({"size": case["size"], "region": list(map(str, case["region_code"]))}, list(map(str, case["y"])))
    region = Rebalancing("smote", neighbors=2).apply(sample.at(seed=seed))[0].table.features["region"]
    assert {int(region.levels[code]) for code in region.codes[len(sample) :]} <= {
        *right["allowed_synthetic_region_codes"]
    }
