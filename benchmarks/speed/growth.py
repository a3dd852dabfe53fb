"""How time and peak memory grow at ten times the rows. Each figure comes from a new process, on one core."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.speed import data
from benchmarks.speed.timing import Figure, duration, timed, within

N_FEATURES, DEPTH, WARM_UP_ROWS = 10, 6, 2000


def _weights(n_rows, is_weighted):
    return np.random.default_rng(1).uniform(0.5, 2, n_rows) if is_weighted else None


def our_report(n_rows, is_weighted=False, method="none"):
    from benchmarks.speed.scoring import class_report, values_of

    (actual, scores), weights = data.two_classes(n_rows), _weights(n_rows, is_weighted)
    return lambda: values_of(class_report(actual, scores=scores, weights=weights, intervals={"method": method}))


def their_report(n_rows, is_weighted=False):
    from benchmarks.speed.sklearn_report import report

    return partial(report, *data.two_classes(n_rows), _weights(n_rows, is_weighted))


def _problem(n_rows, kind):
    features, target = data.regression(n_rows, N_FEATURES)
    return features, (target > 0).astype(np.int64) if kind == "logistic" else target


def our_validation(n_rows, kind):
    from benchmarks.speed.engine import run_in_this_process

    model = {"kind": kind} | ({"max_depth": DEPTH} if kind == "tree" else {})
    metric = "accuracy" if kind == "logistic" else "r2"
    body = {"target": "y", "model": model, "metrics": [metric], "intervals": {"method": "none"}}
    run = run_in_this_process("cross_validation", data.as_table(*_problem(n_rows, kind)), **body)
    return lambda: {metric: run().summary[metric].value}


def their_validation(n_rows, kind):
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeRegressor

    from benchmarks.speed.sklearn_fits import LEAST_SQUARES, validate

    logistic = LogisticRegression(C=np.inf, solver="newton-cholesky")
    model = {"linear": LEAST_SQUARES["Cholesky"], "logistic": logistic, "tree": DecisionTreeRegressor(max_depth=DEPTH)}
    metric = "accuracy" if kind == "logistic" else "r2"
    return partial(validate, model[kind], *_problem(n_rows, kind), 10, {metric: metric})


def _measure(prepare, n_rows, rounds):
    """The median time, the most memory that a first call took beyond its input, and the answer."""
    threadpool_limits(1)
    prepare(WARM_UP_ROWS)()
    call, process, ended = prepare(n_rows), psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not ended.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds, answer = timed(call)
    ended.set()
    times = [timed(call)[0] for _ in range(rounds if seconds < 10 else 0)] or [seconds]
    return float(np.median(times)), max(max(sizes) - sizes[0], 1), answer


def _at_both_sizes(bench, prepare, n_rows):
    if bench.is_tiny:
        return [_measure(prepare, size, 0) for size in (n_rows, 10 * n_rows)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        return [pool.submit(_measure, prepare, size, bench.rounds).result() for size in (n_rows, 10 * n_rows)]


SCORED, VALIDATED = "1M to 10M rows scored", "0.5M to 5M rows × 10, 10-fold"
# Ours, the peer, and the most that our time may grow.
WORKLOADS = {
    f"{SCORED}, no intervals": (our_report, their_report, 13),
    f"{SCORED}, weighted": (partial(our_report, is_weighted=True), partial(their_report, is_weighted=True), None),
    f"{SCORED}, default intervals": (partial(our_report, method="auto"), None, None),
    **{
        f"{VALIDATED} {name}": (partial(our_validation, kind=kind), partial(their_validation, kind=kind), most)
        for name, kind, most in [
            ("least squares", "linear", 13),
            ("logistic", "logistic", 13),
            (f"tree of depth {DEPTH}", "tree", None),
        ]
    },
}


def figures(bench):
    for workload, (ours, theirs, most) in WORKLOADS.items():
        if not bench.wants(workload):
            continue
        n_rows = bench.size(1_000_000 if workload.startswith(SCORED) else 500_000, 2000)
        own, peer = (side and _at_both_sizes(bench, side, n_rows) for side in (ours, theirs))
        # Scores are of the same rows, but the folds differ.
        if peer and not within(1e-9 if workload.startswith(SCORED) else bench.size(2e-3, 0.05))(own[1][2], peer[1][2]):
            raise SystemExit(f"{workload}: scikit-learn disagrees.\nOurs: {own[1][2]}\nTheirs: {peer[1][2]}")
        for name, index, spell, bound in (
            ("time", 0, duration, most),
            ("memory", 1, lambda n: f"{n / 1e6:,.0f} MB", 11),
        ):
            small, large = (each[index] for each in own)
            theirs = (
                f"{spell(peer[0][index])} to {spell(peer[1][index])}: {peer[1][index] / peer[0][index]:.1f}×"
                if peer
                else ""
            )
            cells = "scikit-learn" * bool(peer), f"{spell(small)} to {spell(large)}", theirs
            yield Figure(f"{workload}: {name}", *cells, large / small, at_most=bound)
