"""How soon after a cancel the worker's processes stop using the processor.

Run it from the checkout's root, on a quiet machine: `.venv/bin/python -m benchmarks.cancelling`.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import suppress

import psutil

from tests.support.service import Api, serving, wait_until

LONG_RUN = {
    "data": {"dataset_id": "adult"},
    "target": "income",
    "model": {"kind": "tree"},
    "split": {"kind": "kfold", "folds": 10, "repeats": 50},
}
STEP_SECONDS = 0.1
# Of one core. An idle service looks for work, and takes a little.
IDLE_SHARE = 0.25
QUIET_SECONDS = 1.5


def cpu_seconds(service: psutil.Process) -> dict[psutil.Process, float]:
    used = {}
    for process in (service, *service.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            used[process] = sum(process.cpu_times()[:2])
    return used


def cancel_one(api: Api, service: psutil.Process) -> tuple[float, float]:
    """Seconds until the run's tasks are dead, and until the whole service is idle."""
    run_id = api.ok("/v1/cross-validations", **LONG_RUN)["id"]
    wait_until(lambda: api.get(f"/v1/runs/{run_id}").json()["progress"]["done"], "the run to be under way")
    tasks = [process for process in service.children(recursive=True) if process.status() == psutil.STATUS_RUNNING]
    started = time.monotonic()
    api.ok(f"/v1/runs/{run_id}/cancel")
    while any(process.is_running() for process in tasks):
        time.sleep(0.005)
    last_busy = killed = time.monotonic()
    before = cpu_seconds(service)
    while time.monotonic() - last_busy < QUIET_SECONDS:
        time.sleep(STEP_SECONDS)
        after = cpu_seconds(service)
        if sum(used - before.get(process, 0) for process, used in after.items()) > IDLE_SHARE * STEP_SECONDS:
            last_busy = time.monotonic()
        before = after
    return killed - started, last_busy - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--times", type=int, default=10)
    times = parser.parse_args().times
    with tempfile.TemporaryDirectory() as folder, serving({"data_dir": folder}, workers=os.cpu_count()) as api:
        taken = [cancel_one(api, psutil.Process(api.process.popen.pid)) for _ in range(times)]
    for what, seconds in zip(("the tasks are dead", "the service is idle"), zip(*taken, strict=True), strict=True):
        print(f"{what} after {statistics.median(seconds):.2f} s (median), {max(seconds):.2f} s (worst of {times})")


if __name__ == "__main__":
    main()
