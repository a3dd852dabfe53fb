import platform
import subprocess
import sys

SCRIPT = """
import numpy, psutil
import foldwise.worker.heap as module

module.MUCH = MUCH = 2**26
heap, size = module.Heap(), lambda: psutil.Process().memory_info().rss
before, at_first = size(), heap.patience
freed, kept = numpy.ones(MUCH // 7), numpy.ones(1000)
del freed
patience = heap.patience
heap.give_back()
print((size() - before) / MUCH, patience / at_first)
"""


def test_a_large_task_leaves_no_memory_behind_and_gives_it_back_sooner():
    left, patience = map(float, subprocess.check_output([sys.executable, "-c", SCRIPT]).split())
    assert left < 0.1
    assert patience < 1 or platform.libc_ver()[0] != "glibc"
