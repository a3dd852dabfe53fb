"""From POST to result, through a real service with default options."""

import os
import shutil
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import metrics
from sklearn.model_selection import cross_validate
from sklearn.tree import DecisionTreeClassifier

import foldwise
from benchmarks.speed import fitting
from benchmarks.speed import sklearn_fits as peers
from benchmarks.speed.engine import folds_in
from benchmarks.speed.timing import Figure, Peer, duration, timed, within
from tests.support.fraud import as_parquet
from tests.support.service import serving

TREE = {"model": {"kind": "tree", "max_depth": 10}}
IRIS = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "tree"}}
TINY_RUNS = {"a fit": "fits", "a 10-fold cross-validation": "cross-validations"}
CLIENTS = 8
# Those of our default metrics that scikit-learn has a scorer for.
AVERAGED = [
    f"{rate}{average}" for rate in ("precision", "recall", "f1") for average in ("", "_macro", "_micro", "_weighted")
]
SCORING = {name: name for name in ("accuracy", "balanced_accuracy", "roc_auc", "average_precision", *AVERAGED)}
SCORING |= {"mcc": "matthews_corrcoef", "log_loss": "neg_log_loss", "brier": "neg_brier_score"}
SCORING["kappa"] = metrics.make_scorer(metrics.cohen_kappa_score)


def figures(bench):
    settings = {"data_dir": bench.folder()}
    with serving(settings, workers=os.cpu_count()) as api:
        api.run("cross-validations", **IRIS)
        yield from _on_adult(bench, api)
        yield from _tiny_runs(bench, api)
    if bench.wants(workload := "restart, to the first tree run's result"):
        yield _restart(bench, workload, "", settings)
        yield _restart(bench, workload, "a read-only package", settings, **_read_only_package(bench))


def _on_adult(bench, api):
    n_rows = bench.size(10**6, 1000)
    table, codes, _, target = fitting.adult_for_peers(n_rows)
    problem = {"target": "income"}

    def upload():
        """Anew for each run, so that none finds the table read and encoded already."""
        problem["data"] = {"dataset_id": api.upload(as_parquet(table))["id"]}

    def folds_of(run):
        return folds_in(api.get(f"/v1/runs/{run['id']}/predictions?format=parquet").content)

    def tree():
        return {name: e["value"] for name, e in api.run("cross-validations", **problem, **TREE)["summary"].items()}

    def grid():
        return {"accuracy": api.run("tunings", **problem, **fitting.DEPTH_GRID)["result"]["best"]["value"]}

    def validate(folds):
        model = DecisionTreeClassifier(max_depth=10, random_state=0)
        scores = cross_validate(model, codes.astype(np.float32), target, cv=folds, scoring=SCORING)
        return {"accuracy": scores["test_accuracy"].mean()}

    peers.warm_processes()
    upload()
    folds = folds_of(api.run("cross-validations", **problem, **TREE))
    if bench.wants(workload := "POST to result: depth grid, adult"):
        yield from bench.race(workload, grid, [fitting.grid_peer(bench, 10, folds, n_rows)], upload)
    if bench.wants(workload := "POST to result: 10-fold tree, adult"):
        settings = peers.on_all_cores({"": partial(validate, folds)}, fitting.PARALLEL)
        peer = Peer("cross_validate with the same metrics", 2, settings, within(bench.size(fitting.TREES_AGREE, 0.05)))
        yield from bench.race(workload, tree, [peer], upload)


def _tiny_runs(bench, api):
    def run(collection, seed):
        return api.run(collection, **IRIS, seed=seed)

    for name, collection in TINY_RUNS.items():
        if bench.wants(workload := f"a tiny run's round trip: {name} of a tree on iris"):
            seconds = statistics.median(timed(partial(run, collection, seed))[0] for seed in range(bench.size(40, 1)))
            yield Figure(workload, "", duration(seconds), "", 1000 * seconds, " ms", at_most=100)
        if bench.wants(workload := f"tiny runs ended a second, from {CLIENTS} clients: {name}"):
            with ThreadPoolExecutor(CLIENTS) as clients:
                seconds, runs = timed(
                    lambda c=collection: list(clients.map(partial(run, c), range(bench.size(200, 4))))
                )
            yield Figure(workload, "", f"{len(runs)} in {duration(seconds)}", "", len(runs) / seconds, "/s", 25)


def _restart(bench, workload, against, settings, **options):
    def once():
        start = time.perf_counter()
        with serving(settings, workers=os.cpu_count(), **options) as api:
            api.run("cross-validations", **IRIS)
            return time.perf_counter() - start

    # The first start of a package that lies elsewhere compiles its kernels.
    times = [once() for _ in range(bench.size(bench.rounds + 1, 1))]
    seconds = statistics.median(times[1:] or times)
    return Figure(workload, against, duration(seconds), "", seconds, " s", at_most=5)


def _read_only_package(bench):
    """A copy without bytecode. Root may write anywhere, so Python is also told to write none."""
    source, copy = Path(foldwise.__file__).parent, bench.folder() / "service" / "foldwise"
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(source.parents[1] / "migrations", copy.parents[1] / "migrations")
    for folder in (copy, *(path for path in copy.rglob("*") if path.is_dir())):
        folder.chmod(0o555)
        bench.stack.callback(folder.chmod, 0o755)
    command = (sys.executable, "-B", "-m", "foldwise")
    # A package in a new place compiles its kernels once, which a tiny run has no time for.
    path = bench.size(copy, source).parent
    return {"command": command, "variables": {"PYTHONPATH": str(path), "PYTHONDONTWRITEBYTECODE": "1"}}
