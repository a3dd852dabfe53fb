"""Nothing of a test row reaches its fold's model."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

from foldwise.core.models.training import Training
from foldwise.core.resampling.rebalancing import Rebalancing
from tests.support.fitting import sample_of, settled
from tests.support.leaks import MODELS, REBALANCINGS, SPLITS, on_noise

NUMERIC = [
    {"kind": "baseline", "strategy": "median"},
    {"kind": "linear", "l1": 0.01, "l2": 0.1, "degree": 3},
    {"kind": "linear", "loss": "tukey", "descent": {"restarts": 1}},
    *MODELS[2:],
]


@pytest.mark.parametrize(
    ("model", "rebalance", "has_classes"),
    [*product(NUMERIC, [None], [False]), *product(MODELS, REBALANCINGS, [True])],
    ids=str,
)
def test_changing_the_test_rows_changes_no_bit_of_the_model(model, rebalance, has_classes):
    def fit(tampered):
        random = np.random.default_rng(0)
        number, level = random.normal(size=400).round(1), random.choice([*"bdfh", None], 400)
        y, weights = random.choice(list("ppqr"), 400) if has_classes else random.normal(size=400), random.random(400)
        number[:5] = np.nan
        if tampered:
            # Enough new values to change how the tree bins the column.
            number[100:] = np.append(random.normal(size=299) * 3, np.nan)
            level[100:], weights[100:], y[100:] = random.choice(list("acez"), 300), 1e6, y[0]
        sample = sample_of({"number": number, "level": level}, y, weights).take(np.arange(100))
        rebalancing = rebalance and Rebalancing(**rebalance, correct_priors=True)
        fitted = Training([settled(sample=sample, **model)], rebalancing).fit_one(sample).model
        return fitted.to_state(), fitted.output(sample.table.features, sample.rows)

    (state, output), (tampered_state, tampered_output) = fit(False), fit(True)
    assert_equal(tampered_state, state)
    assert_array_equal(tampered_output, output)


# A Latin square, in which each two of model, split and rebalancing meet once. The benchmark runs all three together.
@pytest.mark.parametrize(("first", "second"), list(product(range(5), repeat=2)))
def test_labels_of_pure_noise_are_predicted_no_better_than_chance(first, second):
    split = SPLITS[(first + second) % len(SPLITS)]
    mean, error = on_noise(
        MODELS[first], split, REBALANCINGS[second], range(6 if split["kind"] == "leave_one_out" else 10)
    )
    assert mean <= 0.5 + 3 * error


@pytest.mark.parametrize(
    "model",
    [
        {"kind": "baseline"},
        {"kind": "logistic", "l1": 10},
        {"kind": "tree", "min_samples_leaf": 30},
        {"kind": "gradient_boosting", "trees": 2},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_rows", [23, 36, 40])
def test_rounding_in_class_weights_does_not_tell_the_class_of_the_row_left_out(model, n_rows):
    mean, _ = on_noise(model, {"kind": "leave_one_out"}, {"kind": "class_weights"}, range(2), n_rows)
    assert mean == 0.5
