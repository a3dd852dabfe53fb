"""The inside of a task process.

The forkserver imports this module, and so every kind of run, but must never run polars or a kernel:
a process forked from one that has started threads can hang.
"""

import multiprocessing
import os
import pickle
import socket
import threading
from functools import partial

from threadpoolctl import threadpool_limits

import foldwise.runs.registry
import foldwise.services.inputs  # noqa: F401
from foldwise.core.kernels import load_kernels
from foldwise.logs import configure_logs
from foldwise.worker.channel import Channel
from foldwise.worker.heap import Heap
from foldwise.worker.replies import reply_of

# Tasks give way to the API, which keeps it quick while they use every core.
NICENESS = 15


def serve_tasks(end: socket.socket) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    configure_logs()
    # BLAS's bits vary with its number of threads.
    threadpool_limits(1)
    load_kernels()
    # Only now, since others may be waiting for the compiler's lock.
    os.nice(NICENESS)
    channel, heap = Channel(end), Heap()
    try:
        while True:
            channel.send(*reply_of(partial(_run, channel.receive())))
            heap.after_task()
    except (EOFError, OSError):
        return


def _run(message: bytes) -> object:
    task, inputs = pickle.loads(message)
    return task(inputs)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
