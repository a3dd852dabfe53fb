"""The `foldwise` command, but a cross-validation's tasks obey the files in the folder that its `name` gives.

`hold-3` keeps task 3 waiting for as long as the file exists; `raise-3`, `die-3` and `hog-3` make it raise, kill
its process or take memory. Each task adds its number and its process to the file `started`.
"""

import itertools
import os
import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from foldwise.cli import app
from foldwise.runs.registry import RUN_KINDS

REAL = RUN_KINDS["cross_validation"]


def obey(folder, number, task, inputs):
    with (folder / "started").open("a") as started:
        started.write(f"{number} {os.getpid()}\n")
    if (folder / f"raise-{number}").exists():
        raise ZeroDivisionError
    if (folder / f"die-{number}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    _hoard = b"x" * 2**30 if (folder / f"hog-{number}").exists() else None
    while (folder / f"hold-{number}").exists():
        time.sleep(0.02)
    return task(inputs)


def steps(request, context):
    real, numbers, results = REAL.steps(request, context), itertools.count(), None
    try:
        while True:
            batch = real.send(results)
            if request.name:
                batch = replace(batch, tasks=[partial(obey, Path(request.name), next(numbers), t) for t in batch.tasks])
            results = yield batch
    except StopIteration as end:
        return end.value


if __name__ == "__main__":
    RUN_KINDS[REAL.name] = replace(REAL, steps=steps)
    app(prog_name="foldwise")
