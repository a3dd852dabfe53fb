"""Keeps a task process's freed memory for its next array.

glibc would give each large one back to the system, and faulting the next one's pages in takes longer than filling them.
"""

import ctypes
import platform

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# What a process does not use goes back once it has waited so long for a task: the first if it has grown by `MUCH`.
BRIEF_SECONDS, LONG_SECONDS = 0.3, 10
MUCH = 2**30


class Heap:
    def __init__(self) -> None:
        self._glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._process = psutil.Process()
        self._at_first = self._process.memory_info().rss
        if self._glibc:
            self._glibc.mallopt(_M_MMAP_MAX, 0)
            self._glibc.mallopt(_M_TRIM_THRESHOLD, -1)

    @property
    def patience(self) -> float:
        """A run's next task comes at once, and a user's next run often soon. Either will want the memory again."""
        return BRIEF_SECONDS if self._process.memory_info().rss > self._at_first + MUCH else LONG_SECONDS

    def give_back(self) -> None:
        if self._glibc:
            self._glibc.malloc_trim(0)
