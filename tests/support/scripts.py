"""Runs that stop or fail where a test tells them to, and the processes that carry them out."""

import sys
from contextlib import contextmanager, suppress

import psutil

from tests.support.service import Process, wait_until
from tests.support.shared import ROOT

_LAUNCH = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from tests.support.scripted_service import main; main()"
SCRIPTED = (sys.executable, "-c", _LAUNCH)

# Task 0 screens the features. Each fold is a task, whose result is large enough for a blob. Two more combine them.
REQUEST = {
    "data": {"dataset_id": "adult"},
    "target": "income",
    "features": ["age", "sex", "occupation"],
    "model": {"kind": "tree", "max_depth": 3},
    "split": {"kind": "kfold", "folds": 2},
    "metrics": ["accuracy", "log_loss"],
}
TASKS = [0, 1, 2, 3, 4]


class ScriptedRun:
    """`orders` are the files that `tests.support.orders` describes."""

    def __init__(self, api, folder, *orders, **request):
        self.api, self._folder = api, folder
        folder.mkdir(exist_ok=True)
        for name in ("started", *orders):
            (folder / name).touch()
        self.id = api.ok("/v1/cross-validations", **REQUEST | request, name=str(folder))["id"]

    def get(self):
        return self.api.get(f"/v1/runs/{self.id}").json()

    def ended(self):
        return self.api.ended(self.id)

    def withdraw(self, order):
        (self._folder / order).unlink()

    def started(self):
        """The numbers of the tasks that were started, in order, once for each start."""
        return sorted(number for number, _ in self._starts())

    def process_of(self, task):
        pids = wait_until(lambda: [pid for number, pid in self._starts() if number == task], f"task {task} to start")
        return psutil.Process(pids[-1])

    def reach(self, done):
        """Progress is saved together with the checkpoints."""
        return wait_until(lambda: (run := self.get())["progress"]["done"] == done and run, f"{done} tasks to be saved")

    def _starts(self):
        return [tuple(map(int, line.split())) for line in (self._folder / "started").read_text().splitlines()]


@contextmanager
def working(settings, workers=1, **options):
    process = Process(["worker", "--workers", workers], settings, command=SCRIPTED, **options)
    try:
        yield process
    finally:
        process.stop()


def descendants(process):
    return psutil.Process(process.popen.pid).children(recursive=True)


def wait_until_gone(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    try:
        wait_until(lambda: not any(map(is_alive, processes)), f"{processes} to end", seconds=60)
    finally:
        for process in filter(is_alive, processes):
            process.kill()
