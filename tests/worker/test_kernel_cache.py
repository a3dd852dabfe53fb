"""A kernel gives its answer whatever state its cache is in."""

import os
import subprocess
import sys

PROGRAM = """
from foldwise.core.kernels import kernel

@kernel("int64(int64)")
def square(x):
    return x * x

print(square(12))
"""


def compute(folder, cache, processes=1):
    program = folder / "program.py"
    if not program.exists():
        program.write_text(PROGRAM)
    environment = os.environ | {"XDG_CACHE_HOME": str(cache)}
    started = [
        subprocess.Popen([sys.executable, program], env=environment, stdout=subprocess.PIPE) for _ in range(processes)
    ]
    return [int(process.communicate()[0]) for process in started]


def test_a_shared_cache_and_a_damaged_one(tmp_path):
    cache = tmp_path / "cache"
    assert compute(tmp_path, cache, processes=3) == [144] * 3
    (compiled,) = cache.rglob("*.nbc")
    compiled.write_bytes(b"")
    assert compute(tmp_path, cache) == [144]
    assert not compiled.exists()


def test_a_cache_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert compute(tmp_path, tmp_path / "file") == [144]
