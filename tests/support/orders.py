"""A task that obeys the files in a folder.

`hold-3` keeps task 3 waiting for as long as the file exists; `raise-3`, `die-3` and `hog-3` make it raise, kill
its process or take memory. Each task adds its number and its process to the file `started`.
"""

import os
import signal
import time


def obey(folder, number, task, inputs):
    with (folder / "started").open("a") as started:
        started.write(f"{number} {os.getpid()}\n")
    if (folder / f"raise-{number}").exists():
        raise ZeroDivisionError
    if (folder / f"die-{number}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if (folder / f"hog-{number}").exists():
        _hoard = b"x" * 2**30
        # Long enough to be seen.
        time.sleep(2)
    while (folder / f"hold-{number}").exists():
        time.sleep(0.02)
    return task(inputs)
