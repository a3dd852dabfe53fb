"""Cross-validations of labels that no feature says anything about."""

import numpy as np

from tests.support.direct_runs import run_here

MODELS = [
    {"kind": "baseline"},
    {"kind": "logistic", "l2": 0.01},
    {"kind": "tree"},
    {"kind": "random_forest", "trees": 3},
    {"kind": "gradient_boosting", "trees": 5, "min_samples_leaf": 2, "learning_rate": 0.5},
]
REBALANCINGS = [None, *({"kind": kind} for kind in ("undersample", "oversample", "smote", "class_weights"))]
SPLITS = [
    {"kind": "kfold", "folds": 3},
    {"kind": "holdout", "repeats": 2, "group_by": "group"},
    {"kind": "leave_one_out"},
    {"kind": "time_series", "order_by": "time", "folds": 2},
    {"kind": "predefined", "column": "part"},
    {"kind": "kfold", "folds": 3, "group_by": "group"},
    {"kind": "holdout", "repeats": 2},
]


def on_noise(model, split, rebalance, seeds, n_rows=40):
    """The mean balanced accuracy over the seeds, and its standard error."""
    scores = []
    for seed in seeds:
        random, rows = np.random.default_rng(seed), np.arange(n_rows)
        # Under groups each row has a twin, which would give its label away from the other side.
        own = rows // 2 if "group_by" in split else rows
        columns = {
            "x": random.normal(size=n_rows)[own],
            "z": random.normal(size=n_rows)[own],
            "shop": random.choice(list("abc"), n_rows)[own],
            "y": random.permutation(np.arange(own.max() + 1) % 10 < 3)[own],
        }
        run = run_here(
            "cross_validation",
            columns | {"group": own, "time": rows, "part": rows % 3},
            features=["x", "z", "shop"],
            model=model,
            split=split,
            rebalance=rebalance,
            seed=seed,
            metrics=["balanced_accuracy"],
            intervals={"method": "none"},
        )
        scores.append(run["result"]["metrics"]["balanced_accuracy"]["value"])
    return np.mean(scores), np.std(scores, ddof=1) / np.sqrt(len(scores))
