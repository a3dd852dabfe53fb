"""How time and peak memory grow at ten times the rows. Each figure comes from a new process, on one core."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.speed import data
from benchmarks.speed.timing import SLOW_SECONDS, Figure, duration, timed, within
from foldwise.worker.heap import Heap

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


def our_validation(n_rows, kind, n_folds):
    from benchmarks.speed.engine import run_in_this_process

    model = {"kind": kind} | ({"max_depth": DEPTH} if kind == "tree" else {})
    metric = "accuracy" if kind == "logistic" else "r2"
    body = {"target": "y", "model": model, "metrics": [metric], "intervals": {"method": "none"}}
    body["split"] = {"kind": "kfold", "folds": n_folds}
    run = run_in_this_process("cross_validation", data.as_table(*_problem(n_rows, kind)), **body)
    return lambda: {metric: run().summary[metric].value}


def their_validation(n_rows, kind, n_folds):
    from sklearn.linear_model import LogisticRegression
    from sklearn.tree import DecisionTreeRegressor

    from benchmarks.speed.sklearn_fits import LEAST_SQUARES, validate

    logistic = LogisticRegression(C=np.inf, solver="newton-cholesky")
    model = {"linear": LEAST_SQUARES["Cholesky"], "logistic": logistic, "tree": DecisionTreeRegressor(max_depth=DEPTH)}
    metric = "accuracy" if kind == "logistic" else "r2"
    return partial(validate, model[kind], *_problem(n_rows, kind), n_folds, {metric: metric})


_prepared = {}


def _call_first(prepare, n_rows, is_task):
    """The time, the most memory that it took beyond its input, and the answer."""
    threadpool_limits(1)
    prepare(WARM_UP_ROWS)()
    call, process, ended = prepare(n_rows), psutil.Process(), threading.Event()
    _prepared.update(call=call, heap=is_task and Heap())
    sizes = [process.memory_info().rss]

    def watch():
        while not ended.wait(0.002):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    seconds, answer = timed(call)
    ended.set()
    return seconds, max(max(sizes) - sizes[0], 1), answer


def _call_again():
    if _prepared["heap"]:
        _prepared["heap"].after_task()
    return timed(_prepared["call"])[0]


def _at_both_sizes(bench, prepare, n_rows, is_task):
    """The sizes take turns, so that a slow moment of the machine falls on both. Times are medians."""
    sizes = n_rows, 10 * n_rows
    if bench.is_tiny:
        return [_call_first(prepare, size, is_task=False) for size in sizes]
    with ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for _ in sizes]
        firsts = [p.submit(_call_first, prepare, size, is_task).result() for p, size in zip(pools, sizes, strict=True)]
        if firsts[1][0] > SLOW_SECONDS:
            return firsts
        times = [[pool.submit(_call_again).result() for pool in pools] for _ in range(bench.rounds)]
    return [(median, *first[1:]) for median, first in zip(np.median(times, axis=0), firsts, strict=True)]


SCORED, VALIDATED = "1M to 10M rows scored", "0.5M to 5M rows × 10"
# Ours, the peer, and the most that our time may grow.
WORKLOADS = {
    f"{SCORED}, no intervals": (our_report, their_report, 13),
    f"{SCORED}, weighted": (partial(our_report, is_weighted=True), partial(their_report, is_weighted=True), None),
    f"{SCORED}, default intervals": (partial(our_report, method="auto"), None, None),
    **{
        f"{VALIDATED}, {n_folds}-fold {name}": (
            *(partial(side, kind=kind, n_folds=n_folds) for side in (our_validation, their_validation)),
            most,
        )
        for name, kind, n_folds, most in [
            ("least squares", "linear", 10, 13),
            ("logistic", "logistic", 10, 13),
            # Ten folds would take the peer twelve minutes.
            (f"tree of depth {DEPTH}", "tree", 2, None),
        ]
    },
}


def figures(bench):
    for workload, (ours, theirs, most) in WORKLOADS.items():
        if not bench.wants(workload):
            continue
        n_rows = bench.size(1_000_000 if workload.startswith(SCORED) else 500_000, 2000)
        # A fit runs in a task process, and the peer gets the same allocator.
        is_task = workload.startswith(VALIDATED)
        own, peer = (side and _at_both_sizes(bench, side, n_rows, is_task) for side in (ours, theirs))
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
