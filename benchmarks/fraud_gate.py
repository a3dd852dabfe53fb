"""The release gate on 5M rows, through a real service: its time and its peak memory.

    .venv/bin/python -m benchmarks.fraud_gate [--rows 5000000]

The peer is a loop that resamples customers and calls scikit-learn, timed on a few replicates of all rows
and scaled to 1,000. It leaves out the slices and every other metric, which favours it.
"""

import argparse
import tempfile
import threading
import time
from contextlib import suppress

import numpy as np
import psutil
from sklearn.metrics import roc_curve

from tests.support.fraud import as_parquet, fraud_table, gate_request
from tests.support.service import serving, wait_until

PEER_REPLICATES = 3


class PeakMemory(threading.Thread):
    """Of a process and all below it, as the sum of their resident sizes, which counts shared pages twice."""

    def __init__(self, pid):
        super().__init__(daemon=True)
        self._root, self.peak = psutil.Process(pid), 0

    def run(self):
        with suppress(psutil.Error):
            while True:
                family = [self._root, *self._root.children(recursive=True)]
                self.peak = max(self.peak, sum(process.memory_info().rss for process in family))
                time.sleep(0.05)


def time_peer(table):
    customer, fraud, amount = (table[name].to_numpy() for name in ("customer", "fraud", "amount"))
    random, start = np.random.default_rng(0), time.perf_counter()
    for _ in range(PEER_REPLICATES):
        n_customers = customer.max() + 1
        weights = np.bincount(random.integers(n_customers, size=n_customers), minlength=n_customers)[customer]
        for name in ("challenger", "champion"):
            p = table[name].to_numpy()
            fpr, tpr, _ = roc_curve(fraud, p, sample_weight=weights)
            flagged = p * amount > (1 - p) * 5
            tpr[fpr <= 0.01].max(), np.average(np.where(flagged, 5 * (1 - fraud), amount * fraud), weights=weights)
    return (time.perf_counter() - start) / PEER_REPLICATES * 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=5_000_000)
    table = fraud_table(parser.parse_args().rows)
    with tempfile.TemporaryDirectory() as folder, serving({"data_dir": folder}) as api:
        memory = PeakMemory(api.process.popen.pid)
        memory.start()
        dataset = api.upload(as_parquet(table))
        start = time.perf_counter()
        run_id = api.ok("/v1/comparisons", **gate_request(dataset["id"]))["id"]
        accepted = time.perf_counter() - start
        wait_until(lambda: api.get(f"/v1/runs/{run_id}", headers={"Prefer": "wait=60"}).json()["finished_at"], "", 3600)
        seconds, run = time.perf_counter() - start, api.ended(run_id)
    assert run["status"] == "succeeded", run["error"]
    peer = time_peer(table)
    print(f"{len(table):,} rows, verdict {run['result']['verdict']}")
    for pair in run["result"]["pairs"]:
        print(f"  {pair['metric']}: {pair['verdict']}, {pair['difference']['interval']}")
    print(f"accepted after {accepted:.1f} s, ended after {seconds:.1f} s")
    print(f"the peer would take {peer:.0f} s: {peer / seconds:.0f} times as long")
    print(f"peak memory of the whole service, upload included: {memory.peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
