"""For the forkserver to import. What it loads stays for good, so the collector need never walk it."""

import gc
import sys
from importlib import import_module
from types import TracebackType

from foldwise.processes.deferring import defer_submodules, skip_httpx_command
from foldwise.processes.lifetime import is_one_command


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A request for a process breaks off when its worker is killed, which is no fault of this one."""
    if kind is not EOFError:
        sys.__excepthook__(kind, error, trace)


gc.disable()
skip_httpx_command()
if is_one_command():
    defer_submodules()
else:
    # Call processes and monitors' tasks use the database.
    import_module("foldwise.services.inputs")
# Before a task process limits the threads of each BLAS that is loaded.
import_module("scipy.linalg")
import_module("scipy.special")
import_module(f"{__package__}.child")
import_module("foldwise.tables.reader_process")
kernels = import_module("foldwise.core.kernels")
# With nothing to load, one command on a small table never needs the compiler.
if not is_one_command() or kernels.has_cache():
    kernels.prepare_compiler()
gc.freeze()
gc.enable()
sys.excepthook = _report
