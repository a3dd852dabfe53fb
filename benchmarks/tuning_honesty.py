"""How far `best` and `honest` lie from chance when a tree is tuned on labels that are pure noise.

.venv/bin/python -m benchmarks.tuning_honesty [--seeds 100] [--searches grid ...] [--nested]
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from tests.support.direct_runs import run_here

N_ROWS, N_FEATURES, CANDIDATES = 100, 5, 100
GRID = {
    "max_depth": {"kind": "int", "low": 1, "high": 10},
    "min_samples_leaf": {"kind": "int", "low": 1, "high": 19, "step": 2},
}
# Far more points than trials, so that an adaptive search has room to chase the noise.
WIDE = GRID | {
    "min_samples_leaf": {"kind": "int", "low": 1, "high": 20},
    "max_leaf_nodes": {"kind": "int", "low": 2, "high": 20},
    "criterion": {"kind": "choice", "values": ["gini", "entropy"]},
}
SEARCHES = {
    "grid": (GRID, {}),
    "random": (WIDE, {"trials": CANDIDATES}),
    "hill_climbing": (WIDE, {"trials": CANDIDATES, "restarts": CANDIDATES}),
    "bayesian": (WIDE, {"trials": CANDIDATES}),
}


def tune(kind, seed, nested):
    random, (space, options) = np.random.default_rng(seed), SEARCHES[kind]
    columns = {f"x{index}": cells for index, cells in enumerate(random.normal(size=(N_FEATURES, N_ROWS)))}
    result = run_here(
        "tuning",
        columns | {"y": random.integers(2, size=N_ROWS)},
        model={"kind": "tree"},
        space=space,
        search={"kind": kind, **options},
        metric="accuracy",
        split={"kind": "kfold", "folds": 5},
        outer_split={"kind": "kfold", "folds": 3} if nested else None,
        seed=seed,
    )["result"]
    interval = result["honest"]["interval"]
    return result["best"]["value"], result["honest"]["value"], interval["lower"] <= 0.5 <= interval["upper"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    parser.add_argument("--searches", nargs="+", default=list(SEARCHES), choices=SEARCHES)
    parser.add_argument("--nested", action="store_true", help="with an outer split of 3 folds")
    arguments = parser.parse_args()
    threadpool_limits(1)
    print("| search | `best` | `honest` | its interval holds 0.5 |\n|---|---|---|---|")
    for kind in arguments.searches:
        runs = np.array([tune(kind, seed, arguments.nested) for seed in range(arguments.seeds)])
        means, errors = runs.mean(axis=0), runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        scores = " | ".join(f"{mean:.3f} ± {error:.3f}" for mean, error in zip(means[:2], errors[:2], strict=True))
        print(f"| {kind}{', nested' * arguments.nested} | {scores} | {means[2]:.0%} |", flush=True)


if __name__ == "__main__":
    main()
