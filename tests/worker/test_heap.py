import subprocess
import sys

SCRIPT = """
import numpy, psutil
from foldwise.worker.heap import MOST_SPARE_BYTES, Heap

heap, size = Heap(), lambda: psutil.Process().memory_info().rss
before = size()
freed, kept = numpy.ones(2 * MOST_SPARE_BYTES // 8), numpy.ones(1000)
del freed
heap.after_task()
print((size() - before) / MOST_SPARE_BYTES)
"""


def test_a_large_task_leaves_no_memory_behind():
    assert float(subprocess.check_output([sys.executable, "-c", SCRIPT])) < 0.5
