"""Reads callers' files in other processes, which have caps on their memory and time, and may die.

One wrong byte can make polars or fastexcel abort the process that it runs in.
"""

import multiprocessing
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

import psutil

from foldwise.errors import FoldwiseError, InvalidInputError
from foldwise.schemas.datasets import ReadOptions
from foldwise.tables.limits import MB, Limits
from foldwise.tables.summary import Summary

_WATCH_SECONDS = 0.05
# A process that has grown beyond this is not kept, since it would not give the memory back.
_LARGEST_KEPT = 256 * MB


class _Reader:
    def __init__(self) -> None:
        self._connection, far_end = multiprocessing.Pipe()
        with far_end:
            # It ends when its input does, which is when this process has. A session of its own spares it Ctrl-C.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "foldwise.tables.reader_process", str(far_end.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )
        self._handle = psutil.Process(self._process.pid)
        try:
            self._connection.recv()
        except EOFError:
            self.close()
            raise RuntimeError("The reader did not start.") from None

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None and not self._connection.poll()

    @property
    def memory(self) -> int:
        with suppress(psutil.Error):
            return self._handle.memory_info().rss
        return 0

    def ask(self, source: Path, target: Path, options: ReadOptions, limits: Limits) -> Summary | Exception:
        """What it answers. If this raises, the process is of no further use."""
        deadline = time.monotonic() + limits.seconds
        try:
            self._connection.send((source, target, options, limits))
            # By watching, since RLIMIT_AS aborts polars.
            while not self._connection.poll(_WATCH_SECONDS):
                if self.memory > limits.memory_mb * MB:
                    raise limits.out_of_memory()
                if time.monotonic() > deadline:
                    raise limits.out_of_time()
            answer: Summary | Exception = self._connection.recv()
        except (EOFError, OSError):
            message = "The file is damaged, or needs more memory than there is. Write it again, or send a part of it."
            raise InvalidInputError("unreadable_file", message, "file") from None
        return answer

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()
        self._connection.close()


class Readers:
    """At most `size` files are read at once. The processes are kept between files, so that a small one is quick."""

    def __init__(self, size: int) -> None:
        self._places = threading.Semaphore(size)
        self._idle: deque[_Reader] = deque()

    def convert(self, source: Path, target: Path, options: ReadOptions, limits: Limits) -> Summary:
        """Writes the table to `target`, as it is stored. Its folder takes the working files."""
        with self._places:
            reader = self._take()
            try:
                answer = reader.ask(source, target, options, limits)
            except BaseException:
                reader.close()
                raise
            if isinstance(answer, Summary | FoldwiseError) and reader.memory < _LARGEST_KEPT:
                self._idle.append(reader)
            else:
                reader.close()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> _Reader:
        with suppress(IndexError):
            while not (reader := self._idle.pop()).is_alive:
                reader.close()
            return reader
        return _Reader()
