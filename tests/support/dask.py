"""A real Dask scheduler and its workers, on loopback."""

import os
import sys
from contextlib import ExitStack, contextmanager

from tests.support.service import Process, free_port
from tests.support.shared import ROOT

DASK = (sys.executable, "-m", "dask")
# Left to itself Dask listens on every interface, even with no dashboard, and probes a public address to find its own.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack, self._port = folder, stack, free_port()
        self.address = f"tcp://127.0.0.1:{self._port}"

    def start_scheduler(self):
        self.scheduler = self._start(["scheduler", "--port", self._port])

    def start_worker(self, node="node", threads=1, code=None):
        """Workers of one `node` share a disk. `code` is a folder with another `foldwise` in it."""
        arguments = ["worker", self.address, "--no-nanny", "--nthreads", threads, "--local-directory", node]
        return self._start(arguments, code)

    def _start(self, arguments, code=None):
        path = os.pathsep.join(map(str, filter(None, [code, ROOT, os.environ.get("PYTHONPATH")])))
        process = Process([*arguments, *LOOPBACK], {}, command=DASK, variables={"PYTHONPATH": path}, cwd=self._folder)
        self._stack.callback(process.kill)
        return process


@contextmanager
def dask_cluster(folder):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        cluster.start_scheduler()
        yield cluster
