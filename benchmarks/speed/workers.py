"""One long run on one task process and on two, locally and on Dask."""

import os
import statistics
from contextlib import ExitStack

from benchmarks.speed.timing import Figure, duration, timed
from tests.support.dask import dask_cluster
from tests.support.service import serving

FOREST = {"data": {"dataset_id": "adult"}, "target": "income", "model": {"kind": "random_forest", "trees": 200}}
BRIEF = {"data": {"dataset_id": "iris"}, "target": "Species", "model": {"kind": "random_forest", "trees": 2}}
MOST_ROUNDS = 3


def _local(stack, bench, workers):
    return stack.enter_context(serving({"data_dir": bench.folder()}, workers=workers))


def _on_dask(stack, bench, workers):
    cluster = stack.enter_context(dask_cluster(bench.folder()))
    for _ in range(workers):
        cluster.start_worker()
    return stack.enter_context(serving({"data_dir": bench.folder(), "dask_scheduler": cluster.address}, workers=1))


def figures(bench):
    for name, start in (("`--workers 2`", _local), ("two Dask workers", _on_dask)):
        if not bench.wants(workload := f"10-fold forest of 200 trees, adult, on {name}") or os.cpu_count() < 2:
            continue
        with ExitStack() as stack:
            services, pairs = [start(stack, bench, workers) for workers in (2, 1)], []
            for api in services:
                api.run("cross-validations", **(BRIEF if bench.is_tiny else FOREST | {"model": BRIEF["model"]}))
            for _ in range(min(bench.rounds, MOST_ROUNDS)):
                runs = [
                    timed(lambda api=api: api.run("cross-validations", **bench.size(FOREST, BRIEF))) for api in services
                ]
                if runs[0][1]["result"] != runs[1][1]["result"]:
                    raise SystemExit(f"{workload}: the result depends on the number of workers.")
                pairs.append([seconds for seconds, _ in runs])
        two, one = (duration(statistics.median(side)) for side in zip(*pairs, strict=True))
        yield Figure(workload, "one", two, one, statistics.median(one / two for two, one in pairs), at_least=1.6)
