"""For the forkserver to import. What it loads stays for good, so the collector need never walk it."""

import gc
from importlib import import_module

gc.disable()
import_module(f"{__package__}.child")
gc.freeze()
gc.enable()
