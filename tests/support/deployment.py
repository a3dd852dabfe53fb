"""A service of several processes, and the faults that can be done to it while it works."""

import json
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import psutil

from tests.support.scripts import descendants, wait_until_gone
from tests.support.service import Api, Process, free_port, wait_until

LEASE_SECONDS = 4
# On a busy machine, a process can take minutes to start.
START_SECONDS = 400


class Deployment:
    """An API and two workers, the second of them on `cluster` if there is one."""

    def __init__(self, stack, settings, postgres=None, cluster=None):
        self._stack, self._postgres, self._cluster = stack, postgres, cluster
        self._settings, self._port = settings | {"lease_seconds": LEASE_SECONDS, "log_format": "json"}, free_port()
        self.api = stack.enter_context(Api(self._port))
        self.processes = []
        # All at once, on an empty database.
        self._worker, self._server = self._start_worker(), self._start_server()
        self._other = self._start_worker(dask_scheduler=cluster and cluster.address)
        self._dask_worker = cluster and cluster.start_worker()

    def faults(self, all_kinds):
        """Each with the worker whose runs it is to disturb. Two slow kinds are left out unless `all_kinds`."""
        own = [self.kill_a_task_process, self.freeze_a_worker, self.kill_a_worker, self.kill_the_api]
        if all_kinds:
            own += [self.freeze_a_task_process, self.freeze_the_database]
        if self._postgres:
            own.append(self.crash_postgresql)
        faults = [(fault, lambda: self._worker) for fault in own]
        return [(self.kill_a_dask_worker, lambda: self._other), *faults] if self._cluster else faults

    def needs_a_restart(self, fault):
        return fault in (self.kill_a_dask_worker, self.kill_a_worker, self.kill_the_api, self.crash_postgresql)

    def wait_until_whole(self):
        wait_until(self._is_whole, "the service to be whole", seconds=START_SECONDS)

    def _is_whole(self):
        for process in (self._server, self._worker, self._other):
            assert process.popen.poll() is None, process.log
        return (
            all("the worker is running" in process.log for process in (self._worker, self._other))
            and (not self._cluster or _events(self._other, "the Dask workers changed", "workers")[-1:] == [1])
            and self.api.is_up()
            and self.api.get("/v1/runs?limit=1").is_success
        )

    def kill_a_task_process(self):
        for process in self._task_processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def freeze_a_task_process(self):
        """For good: it is the worker that must end it."""
        for process in self._task_processes():
            with suppress(psutil.NoSuchProcess):
                process.suspend()

    def _task_processes(self):
        def tasks():
            with suppress(psutil.NoSuchProcess):
                return [process for process in descendants(self._worker) if process.ppid() != self._worker.popen.pid]

        wait_until(lambda: tasks() or not runs_in_hand(self._worker), "a task process")
        return tasks() or []

    def kill_a_worker(self):
        children = descendants(self._worker)
        self._worker.kill()
        wait_until_gone(children)
        self._worker = self._start_worker()

    def freeze_a_worker(self):
        process = psutil.Process(self._worker.popen.pid)
        process.suspend()
        time.sleep(1.5 * LEASE_SECONDS)
        process.resume()

    def kill_the_api(self):
        self._server.kill()
        self._server = self._start_server()

    def crash_postgresql(self):
        self._postgres.stop()
        try:
            assert self.api.get("/v1/runs").status_code == 503
        finally:
            self._postgres.start()

    def freeze_the_database(self):
        with self._postgres.frozen() if self._postgres else _locked(self._settings["data_dir"] / "foldwise.db"):
            # A write, since SQLite with a write-ahead log stays readable.
            assert self.api.delete("/v1/runs/run_0").status_code == 503
            assert self.api.get("/readyz").status_code == 503
            time.sleep(LEASE_SECONDS / 2)

    def kill_a_dask_worker(self):
        self._dask_worker.kill()
        self._dask_worker = self._cluster.start_worker()

    def _start_server(self):
        return self._start(["serve", "--port", self._port, "--workers", 0], self._settings)

    def _start_worker(self, **settings):
        return self._start(["worker", "--workers", 1], self._settings | settings)

    def _start(self, arguments, settings):
        self.processes.append(Process(arguments, settings))
        self._stack.callback(self.processes[-1].stop)
        return self.processes[-1]


@contextmanager
def _locked(path):
    """SQLite has no server. This is how a process that froze while it committed leaves the file."""
    with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def runs_in_hand(worker):
    lines = [json.loads(line) for line in _lines(worker) if '"run_id"' in line and "webhook" not in line]
    latest = {line["run_id"]: line["event"] for line in lines}
    return list(latest.values()).count("an attempt began")


def _events(process, event, field):
    return [json.loads(line)[field] for line in _lines(process) if f'"{event}"' in line]


def _lines(process):
    """Whole ones only."""
    return process.log.split("\n")[:-1]
