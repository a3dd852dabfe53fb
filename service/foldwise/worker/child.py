"""The inside of a task process.

The forkserver imports this module, and so every kind of run, but must never run polars or a kernel:
a process forked from one that has started threads can hang.
"""

import os
import pickle
from functools import partial
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

import foldwise.runs.registry
import foldwise.services.inputs  # noqa: F401
from foldwise.core.kernels import load_kernels
from foldwise.logs import configure_logs
from foldwise.worker.heap import Heap
from foldwise.worker.replies import reply_of

# Tasks give way to the API, which keeps it quick while they use every core.
NICENESS = 15


def serve(pipe: Connection) -> None:
    configure_logs()
    # BLAS's bits vary with its number of threads.
    threadpool_limits(1)
    load_kernels()
    # Only now, since others may be waiting for the compiler's lock.
    os.nice(NICENESS)
    heap = Heap()
    while True:
        pipe.send(reply_of(partial(_run, pipe.recv_bytes())))
        heap.after_task()


def _run(message: bytes) -> object:
    task, inputs = pickle.loads(message)
    return task(inputs)
