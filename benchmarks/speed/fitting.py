"""Whole runs, from the checks of the request to the result and its files, against the peers' loops."""

from functools import cache, partial

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from benchmarks.speed import data
from benchmarks.speed import sklearn_fits as peers
from benchmarks.speed.engine import Engine, folds_in
from benchmarks.speed.timing import Peer, within

PLAIN = {"intervals": {"method": "none"}}
MSE, R2, ACCURACY = {"mse": "neg_mean_squared_error"}, {"r2": "r2"}, {"accuracy": "accuracy"}
DEPTH_GRID = {"model": {"kind": "tree"}, "metric": "accuracy", "search": {"kind": "grid"}}
DEPTH_GRID["space"] = {"max_depth": {"kind": "int", "low": 1, "high": 15}}
# Trees that split categories in different ways agree this far.
TREES_AGREE = 0.01
PARALLEL = ("threads", "processes")


def figures(bench):
    engine = Engine(bench)
    peers.warm_processes()
    for workload, make in WORKLOADS.items():
        if bench.wants(workload):
            yield from bench.race(workload, *make(bench, engine))


def _validation(engine, table, model, scoring, target="y", **body):
    """Our run as a function that gives its scores, and its folds."""
    run = engine.runner("cross_validation", table, target=target, model=model, metrics=[*scoring], **PLAIN, **body)
    return lambda: {name: e.value for name, e in run().summary.items()}, lambda: folds_in(run().files["predictions"])


def least_squares(bench, engine):
    features, target = data.regression(bench.size(100_000, 500), 50)
    ours, folds = _validation(engine, data.as_table(features, target), {"kind": "linear"}, MSE)
    calls = {n: partial(peers.validate, m, features, target, folds(), MSE) for n, m in peers.LEAST_SQUARES.items()}
    return ours, [
        Peer("scikit-learn", 6, peers.on_all_cores(calls), within(1e-9)),
        Peer("its LinearRegression", None, peers.on_all_cores({"": calls["lstsq"]}), within(1e-9)),
    ]


def leave_one_out(bench, engine):
    features, target = data.regression(bench.size(100_000, 500), 50)
    table, split = data.as_table(features, target), {"kind": "leave_one_out"}
    ours, _ = _validation(engine, table, {"kind": "linear"}, MSE, split=split)

    def shortcut(mode):
        return {"mse": -RidgeCV(alphas=[1e-10], gcv_mode=mode).fit(features, target).best_score_}

    return ours, [Peer("RidgeCV", 1, {mode: partial(shortcut, mode) for mode in ("auto", "svd")}, within(1e-9))]


def refits(bench, engine):
    (features, target), replicates = data.regression(bench.size(20_000, 300), 20), bench.size(1000, 200)
    body = {"target": "y", "model": {"kind": "linear"}, "metrics": ["mse"], "replicates": replicates}
    run = engine.runner("bootstrap", data.as_table(features, target), **body)
    calls = {name: partial(peers.bootstrap, m, features, target, replicates) for name, m in peers.LEAST_SQUARES.items()}

    def agrees(ours, theirs):
        """Each side's deviations are off by 1 / √(2 × replicates); this is four such errors of their ratio."""
        return np.abs(ours / theirs - 1).max() < 4 / np.sqrt(replicates)

    def ours():
        return np.array([parameter.std for parameter in run().result.parameters[1:]])

    return ours, [Peer("scikit-learn", 5, peers.on_all_cores(calls, PARALLEL), agrees)]


@cache
def adult_for_peers(n_rows):
    table = data.adult(n_rows)
    codes, categorical, target = data.ordinal_codes(table, "income")
    return table, codes, categorical, target


def classification_tree(bench, engine):
    table, codes, categorical, target = adult_for_peers(bench.size(10**6, 4000))
    depth = bench.size(10, 2)
    ours, folds = _validation(engine, table, {"kind": "tree", "max_depth": depth}, ACCURACY, "income")
    model, folds = DecisionTreeClassifier(max_depth=depth, random_state=0), folds()
    single = {"": partial(peers.lightgbm_tree, codes, categorical, target, folds, depth)}
    ordinal = {"": partial(peers.validate, model, codes.astype(np.float32), target, folds, ACCURACY)}
    agrees = within(bench.size(TREES_AGREE, 0.05))
    return ours, [
        Peer("LightGBM's single tree", 2, peers.on_all_cores(single, ["threads"]), agrees),
        Peer("scikit-learn on ordinal codes", 8, peers.on_all_cores(ordinal, PARALLEL), agrees),
    ]


def regression_tree(bench, engine):
    (features, target), depth = data.regression(bench.size(100_000, 1000), 20), bench.size(10, 2)
    ours, folds = _validation(engine, data.as_table(features, target), {"kind": "tree", "max_depth": depth}, R2)
    model = DecisionTreeRegressor(max_depth=depth, random_state=0)
    calls = {"": partial(peers.validate, model, np.asfortranarray(features, np.float32), target, folds(), R2)}
    # It breaks ties at random, and rounds the features to single precision.
    return ours, [Peer("scikit-learn", 10, peers.on_all_cores(calls, PARALLEL), within(1e-3))]


def grid_peer(bench, floor, folds, n_rows):
    _, codes, _, target = adult_for_peers(n_rows)
    calls = {"": partial(peers.search_depths, codes.astype(np.float32), target, folds, range(1, 16))}
    agrees = within(bench.size(TREES_AGREE, 0.05))
    return Peer("GridSearchCV on ordinal codes", floor, peers.on_all_cores(calls, PARALLEL), agrees)


def depth_grid(bench, engine):
    n_rows = bench.size(10**6, 1000)
    run = engine.runner("tuning", adult_for_peers(n_rows)[0], target="income", **DEPTH_GRID, **PLAIN)
    peer = grid_peer(bench, 40, folds_in(run().files["predictions"]), n_rows)
    return lambda: {"accuracy": run().result.best.value}, [peer]


def logistic(bench, engine):
    table, codes, categorical, target = adult_for_peers(bench.size(10**6, 4000))
    scoring = {"log_loss": "neg_log_loss"}
    ours, folds = _validation(engine, table, {"kind": "logistic", "l2": 1e-4}, scoring, "income")
    model, folds = peers.logistic(1e-4, len(table) * 0.9), folds()
    calls = {
        name: partial(peers.validate, model, peers.one_hot(codes, categorical, dense=dense), target, folds, scoring)
        for name, dense in (("sparse", False), ("dense", True))
    }
    # Its columns are scaled once on all rows, and ours on each fold's training rows.
    agrees = within(bench.size(1e-4, 1e-2))
    return ours, [Peer("scikit-learn's newton-cholesky", 4, peers.on_all_cores(calls), agrees)]


WORKLOADS = {
    "10-fold least squares, 100k × 50": least_squares,
    "leave-one-out least squares, 100k × 50": leave_one_out,
    "1,000 bootstrap refits, 20k × 20": refits,
    "10-fold tree, depth 10, adult": classification_tree,
    "10-fold regression tree, depth 10, 100k × 20": regression_tree,
    "depth grid 1-15 × 10 folds, adult": depth_grid,
    "10-fold logistic, `l2=1e-4`, adult": logistic,
}
