"""A task process, from the outside."""

import socket
import threading
from contextlib import suppress

import psutil

from foldwise.worker import child, forkserver
from foldwise.worker.channel import Channel
from foldwise.worker.executor import ProcessLostError
from foldwise.worker.replies import result_of

WATCH_SECONDS = 0.1

# multiprocessing reads every child's status when it starts one, and two threads must not both read it.
_bookkeeping = threading.Lock()


class OverMemoryError(Exception):
    """The process was killed for its size."""


class TaskProcess:
    def __init__(self, memory_limit: int) -> None:
        self._memory_limit = memory_limit
        self.is_new = True
        near_end, far_end = socket.socketpair()
        self._channel = Channel(near_end)
        self._process = forkserver.context.Process(target=child.serve_tasks, args=(far_end,), daemon=True)
        with _bookkeeping, far_end, forkserver.passing_on():
            self._process.start()
        self._handle = psutil.Process(self._process.pid)

    @property
    def is_alive(self) -> bool:
        """Of an idle process. A killed one's pipe stays open until its last thread is gone, so both are asked."""
        try:
            is_running = self._handle.status() != psutil.STATUS_ZOMBIE
        except psutil.Error:
            return False
        return is_running and not self._channel.is_closed and not self._channel.is_readable()

    def run(self, message: bytes) -> bytes:
        self.is_new = False
        try:
            self._channel.send(message)
            while not self._channel.is_readable(WATCH_SECONDS):
                self._check_memory()
            reply = self._channel.receive(), self._channel.receive()
        except (EOFError, OSError, psutil.Error):
            self.close()
            raise ProcessLostError from None
        return result_of(reply)

    def kill(self) -> None:
        """From any thread; `run` then raises."""
        with suppress(psutil.Error):
            self._handle.kill()

    def close(self) -> None:
        self.kill()
        self._channel.close()
        with _bookkeeping:
            self._process.join()

    def _check_memory(self) -> None:
        # By watching, since RLIMIT_AS aborts polars.
        if self._handle.memory_info().rss > self._memory_limit:
            self.close()
            raise OverMemoryError
