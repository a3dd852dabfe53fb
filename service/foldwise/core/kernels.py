"""Compiles numba kernels on first use, through a cache that several processes can share.

numba's own cache is corrupted by processes that compile at once, and does not notice a change in a function or a
constant that a kernel takes from another file. So compiling happens under a file lock, in a folder named by the hash
of a package's kernels. They live in files named `*kernels.py`, which take nothing but types from other files.
numba itself is imported only when the first kernel is loaded.
"""

import hashlib
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np
from filelock import FileLock, Timeout

from foldwise.core import interpreting

P = ParamSpec("P")
R = TypeVar("R")

# Kernels release the interpreter's lock, so a task process can end with its parent in mid-kernel.
_OPTIONS = {"nogil": True, "error_model": "numpy"}
# The lock's holder may be frozen, or starved of the processor.
LOCK_SECONDS = 30
# A kernel is compiled for arguments with more elements than this, or once it has been interpreted for this long.
MOST_INTERPRETED_ELEMENTS = 250_000
MOST_INTERPRETED_SECONDS = 3

# In a kernel, an index of this type is spared the check for a negative one, which halves the speed of a tight loop.
unsigned = cast(Callable[[Any], int], np.uint64)


class _Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], signature: str, *, may_reorder: bool) -> None:
        self.function, self._signature, self._may_reorder = function, signature, may_reorder
        self.compiled: Callable[P, R] | None = None
        self._seconds_interpreted = 0.0

    def call_unloaded(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if not kwargs and self._may_interpret(args):
            # Importing numba takes longer than a small input does.
            if "numba" in sys.modules and self._is_cached():
                with suppress(Timeout):
                    self.load_from_cache(patience=0)
            if self.compiled is None:
                began = time.thread_time()
                with suppress(interpreting.UnlikeError):
                    result: R = interpreting.interpret(self.function, args)
                    self._seconds_interpreted += time.thread_time() - began
                    return result
        return self.load()(*args, **kwargs)

    def load(self) -> Callable[P, R]:
        with suppress(Timeout):
            self.load_from_cache(LOCK_SECONDS)
        # A kernel's own fault is raised here.
        self.compiled = self.compiled or self._build(cached=False)
        return self.compiled

    def load_from_cache(self, patience: float) -> None:
        if self.compiled or (folder := _cache_folder(self.function.__code__.co_filename)) is None:
            return
        import numba

        with FileLock(folder / "compile.lock", timeout=patience), numba.core.compiler_lock.global_compiler_lock:
            numba.config.CACHE_DIR = str(folder / "compiled")
            try:
                self.compiled = self.compiled or self._build(cached=True)
                self._receipt(folder).touch()
            except Exception:
                # A power cut or a full disk leaves files that numba cannot read.
                shutil.rmtree(folder / "compiled", ignore_errors=True)

    def _may_interpret(self, arguments: tuple[Any, ...]) -> bool:
        return (
            _interprets
            and self.function.__name__ in interpreting.COMPARED
            and not self._may_reorder
            and self._seconds_interpreted < MOST_INTERPRETED_SECONDS
            and sum(map(np.size, arguments)) <= MOST_INTERPRETED_ELEMENTS
        )

    def _is_cached(self) -> bool:
        folder = _cache_folder(self.function.__code__.co_filename)
        return folder is not None and self._receipt(folder).exists()

    def _receipt(self, folder: Path) -> Path:
        """numba cannot be asked what it has cached. It keeps a copy for each place that the source lies in."""
        place = hashlib.sha256(os.fsencode(self.function.__code__.co_filename)).hexdigest()[:16]
        return folder / "compiled" / f"{self.function.__name__}-{place}"

    def _build(self, *, cached: bool) -> Callable[P, R]:
        fastmath = {"reassoc", "contract"} if self._may_reorder else False
        return _jit(self.function, self._signature, cache=cached, fastmath=fastmath)


_kernels: list[_Kernel[..., Any]] = []
_interprets = False


def kernel(signature: str, *, may_reorder: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A compiled function that Python calls. One that `may_reorder` its sums rounds by the processor, as BLAS does."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        _kernels.append(own := _Kernel(function, signature, may_reorder=may_reorder))

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return (own.compiled or own.call_unloaded)(*args, **kwargs)

        return call

    return decorate


def kernel_part(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call; it is compiled and cached as part of them.

    It cannot allocate. In return numba counts no references in it, which costs more than a short loop does.
    """
    vars(function)["is_kernel_part"] = True
    return function


def _jit(function: Callable[P, R], *signature: str, **options: Any) -> Callable[P, R]:
    """Hands numba a copy of the function, to which each part that it calls is numba's too."""
    import numba

    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(names.get(name), "is_kernel_part"):
            names[name] = _jit_part(names[name])
    copy = FunctionType(function.__code__, names, function.__name__, function.__defaults__)
    return cast(Callable[P, R], numba.njit(*signature, **_OPTIONS, **options)(copy))


@cache
def _jit_part(function: Callable[..., Any]) -> Callable[..., Any]:
    return _jit(function, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, forceinline=True)


def interpret_small_inputs() -> None:
    """From now on, this process does not wait for the compiler on account of a small input."""
    global _interprets
    _interprets = True


def prepare_compiler() -> None:
    """Does most of what loading the first kernel takes. It starts no thread, so the process may still be forked."""
    from numba.core.registry import cpu_target

    cpu_target.target_context.refresh()


def load_kernels(*packages: str, before_each: Callable[[], object] = lambda: None) -> None:
    """Compile or load every kernel that has been imported; by default, of all packages."""
    wanted = [each for each in _kernels if each.function.__module__.startswith(packages or "")]
    # First those that no other process is at, so that processes which start together share the compiling.
    for each in wanted:
        before_each()
        with suppress(Timeout):
            each.load_from_cache(patience=0)
    for each in wanted:
        before_each()
        each.load()


def read_only(element: str, dimensions: int = 1) -> str:
    """The signature of a contiguous array that a kernel does not write, so any such array will do."""
    return f"Array({element}, {dimensions}, 'C', readonly=True)"


def has_cache() -> bool:
    """Whether any kernel has been compiled on this machine, by whichever version."""
    with suppress(OSError, RuntimeError):
        return any(_cache_root().glob("*/compiled"))
    return False


def _cache_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foldwise" / "kernels"


@cache
def _cache_folder(source: str) -> Path | None:
    """The cache holds machine code, so a shared temporary folder, which others could plant, is no fallback."""
    import numba

    try:
        digest = hashlib.sha256(numba.__version__.encode() + Path(__file__).read_bytes())
        for sibling in sorted({Path(source), *Path(source).parent.glob("*kernels.py")}):
            digest.update(sibling.read_bytes())
        folder = _cache_root() / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
