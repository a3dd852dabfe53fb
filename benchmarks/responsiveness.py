"""Latency of a probe and of a small scoring call: on an idle service, and while runs keep every core busy.

Run it from the checkout's root, on a quiet machine: `.venv/bin/python -m benchmarks.responsiveness`.
With `--against FOLDER` it instead compares idle services: this one, and another commit's, whose `service`
folder that is, with its `migrations` beside it.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable

import httpx
import numpy as np
import psutil

from tests.support.service import Api, serving, wait_until

PROBLEM = {"data": {"dataset_id": "adult"}, "target": "income", "model": {"kind": "tree"}}
LONG_SPLIT = {"kind": "kfold", "folds": 10, "repeats": 100}
# A client that never paused would take a core away from the runs.
PAUSE_SECONDS = 0.02

Calls = dict[str, Callable[[], httpx.Response]]


def make_calls(api: Api) -> Calls:
    random = np.random.default_rng(0)
    scores = random.random(100)
    body = {"actual": (random.random(100) < scores).astype(int).tolist(), "scores": scores.tolist()}
    plain = body | {"intervals": {"method": "none"}}
    return {
        "/healthz": lambda: api.get("/healthz"),
        "100 rows": lambda: api.post("/v1/scores/classification", json=body),
        "100 rows, no intervals": lambda: api.post("/v1/scores/classification", json=plain),
    }


def measure(calls: Calls, seconds: float) -> tuple[dict[str, np.ndarray], float]:
    """Each call's median and 95th percentile in milliseconds, and the machine's CPU use in percent."""
    taken: dict[str, list[float]] = {name: [] for name in calls}
    psutil.cpu_percent()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for name, call in calls.items():
            time.sleep(PAUSE_SECONDS)
            start = time.perf_counter()
            call().raise_for_status()
            taken[name].append(1000 * (time.perf_counter() - start))
    return {name: np.percentile(times, [50, 95]) for name, times in taken.items()}, psutil.cpu_percent()


def compare(other_source: str) -> None:
    """The two take turns call by call, so both meet the same noise."""
    with (
        tempfile.TemporaryDirectory() as folder,
        serving({"data_dir": f"{folder}/own"}, workers=0) as own,
        serving({"data_dir": f"{folder}/other"}, workers=0, variables={"PYTHONPATH": other_source}) as other,
    ):
        sides = {"own": make_calls(own), "other": make_calls(other)}
        print(f"{'median':24}{'other ms':>9}{'own ms':>9}{'ratio':>7}{'CPU ratio':>11}")
        processes = [psutil.Process(api.process.popen.pid) for api in (other, own)]

        def used() -> np.ndarray:
            return np.array([sum(process.cpu_times()[:2]) for process in processes])

        for name in sides["own"]:
            pair = {side: calls[name] for side, calls in sides.items()}
            measure(pair, 1)
            at_first = used()
            taken, _ = measure(pair, 30)
            theirs, ours = used() - at_first
            before, after = taken["other"][0], taken["own"][0]
            print(f"{name:24}{before:9.2f}{after:9.2f}{after / before:7.2f}{ours / theirs:11.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=15, help="for each of the two phases")
    parser.add_argument("--against", metavar="FOLDER")
    arguments = parser.parse_args()
    if arguments.against:
        compare(arguments.against)
        return
    seconds, cores = arguments.seconds, os.cpu_count()
    with tempfile.TemporaryDirectory() as folder, serving({"data_dir": folder}, workers=cores) as api:
        calls = make_calls(api)
        # Compiling kernels and first imports belong to neither phase.
        api.run("cross-validations", **PROBLEM)
        measure(calls, 1)
        idle, idle_cpu = measure(calls, seconds)

        runs = [api.ok("/v1/cross-validations", **PROBLEM, split=LONG_SPLIT, seed=seed) for seed in range(4)]
        wait_until(lambda: api.get(f"/v1/runs/{runs[0]['id']}").json()["progress"]["done"], "the runs to start")
        busy, busy_cpu = measure(calls, seconds)
        if not api.get("/v1/runs?status=running").json()["items"]:
            raise SystemExit("The runs ended before the measuring did. Ask for fewer --seconds.")

    print(f"{cores} cores; CPU use {idle_cpu:.0f}% idle, {busy_cpu:.0f}% busy")
    print(f"{'':24}{'':8}{'idle ms':>9}{'busy ms':>9}{'ratio':>7}")
    for name in calls:
        for label, before, after in zip(("median", "95th"), idle[name], busy[name], strict=True):
            print(f"{name:24}{label:8}{before:9.2f}{after:9.2f}{after / before:7.2f}")


if __name__ == "__main__":
    main()
