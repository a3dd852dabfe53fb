"""The inside of a task process.

The forkserver imports this module, and so every kind of run, but must never run polars or a kernel:
a process forked from one that has started threads can hang.
"""

import os
import pickle
import threading
from functools import partial
from multiprocessing.connection import Connection

from threadpoolctl import threadpool_limits

import foldwise.runs.registry
import foldwise.services.stored_inputs  # noqa: F401
from foldwise.core.kernels import interpret_small_inputs, load_kernels
from foldwise.logs import configure_logs
from foldwise.processes.lifetime import is_one_command
from foldwise.worker.heap import Heap
from foldwise.worker.replies import reply_of

# Tasks give way to the API, which keeps it quick while they use every core.
NICENESS = 15


def serve(pipe: Connection) -> None:
    configure_logs()
    # BLAS's bits vary with its number of threads.
    threadpool_limits(1)
    interpret_small_inputs()
    idle = threading.Event()
    idle.set()
    # One command loads only the kernels that it calls, and has no API to give way to.
    if not is_one_command():
        # Between tasks, so that the first need not wait for kernels that it does not use.
        threading.Thread(target=partial(load_kernels, before_each=idle.wait), name="kernels", daemon=True).start()
        # On Linux this spares that thread, for whose hold on the compiler's lock others may be waiting.
        os.nice(NICENESS)
    heap = Heap()
    while True:
        pipe.poll(None)
        idle.clear()
        pipe.send(reply_of(partial(_run, pipe.recv_bytes())))
        idle.set()
        if not pipe.poll(heap.patience):
            heap.give_back()


def _run(message: bytes) -> object:
    task, inputs = pickle.loads(message)
    return task(inputs)
