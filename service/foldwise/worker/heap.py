"""Keeps a task process's freed memory for its next array.

glibc would give each large one back to the system, and faulting the next one's pages in takes longer than filling them.
"""

import ctypes
import platform

import psutil

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
# Once a process has grown by this much, it gives back what it does not use whenever it rests.
MOST_SPARE_BYTES = 256 * 2**20


class Heap:
    def __init__(self) -> None:
        self._glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
        self._process = psutil.Process()
        self._at_first = self._process.memory_info().rss
        if self._glibc:
            self._glibc.mallopt(_M_MMAP_MAX, 0)
            self._glibc.mallopt(_M_TRIM_THRESHOLD, -1)

    def give_back(self) -> None:
        if self._glibc and self._process.memory_info().rss > self._at_first + MOST_SPARE_BYTES:
            self._glibc.malloc_trim(0)
