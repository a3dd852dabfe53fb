"""Compiles numba kernels on first use, through a cache that several processes can share.

numba's own cache is corrupted by processes that compile at once, and does not notice a change in a function or a
constant that a kernel takes from another file. So compiling happens under a file lock, in a folder named by the hash
of a package's kernels. They live in files named `*kernels.py`, which take nothing but types from other files.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numba
import numpy as np
from filelock import FileLock, Timeout

P = ParamSpec("P")
R = TypeVar("R")

# Kernels release the interpreter's lock, so a task process can end with its parent in mid-kernel.
_OPTIONS = {"nogil": True, "error_model": "numpy"}
# The lock's holder may be frozen, or starved of the processor.
LOCK_SECONDS = 30

# In a kernel, an index of this type is spared the check for a negative one, which halves the speed of a tight loop.
unsigned = cast(Callable[[Any], int], np.uint64)


class _Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], signature: str, options: dict[str, Any]) -> None:
        self.function, self._signature, self._options = function, signature, options
        self.compiled: Callable[P, R] | None = None

    def load(self) -> Callable[P, R]:
        with suppress(Timeout):
            self.load_from_cache(LOCK_SECONDS)
        # A kernel's own fault is raised here.
        self.compiled = self.compiled or self._build(cached=False)
        return self.compiled

    def load_from_cache(self, patience: float) -> None:
        if self.compiled or (folder := _cache_folder(self.function.__code__.co_filename)) is None:
            return
        with FileLock(folder / "compile.lock", timeout=patience), numba.core.compiler_lock.global_compiler_lock:
            numba.config.CACHE_DIR = str(folder / "compiled")
            try:
                self.compiled = self.compiled or self._build(cached=True)
            except Exception:
                # A power cut or a full disk leaves files that numba cannot read.
                shutil.rmtree(folder / "compiled", ignore_errors=True)

    def _build(self, *, cached: bool) -> Callable[P, R]:
        return cast(Callable[P, R], numba.njit(self._signature, cache=cached, **self._options)(self.function))


_kernels: list[_Kernel[..., Any]] = []


def kernel(signature: str, *, may_reorder: bool = False) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A compiled function that Python calls. One that `may_reorder` its sums rounds by the processor, as BLAS does."""
    options = {**_OPTIONS, "fastmath": {"reassoc", "contract"} if may_reorder else False}

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        _kernels.append(own := _Kernel(function, signature, options))

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return (own.compiled or own.load())(*args, **kwargs)

        return call

    return decorate


def kernel_part(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call; it is compiled and cached as part of them.

    It cannot allocate. In return numba counts no references in it, which costs more than a short loop does.
    """
    options = {"_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Callable[P, R], numba.njit(**_OPTIONS, **options)(function))


def load_kernels(*packages: str) -> None:
    """Compile or load every kernel that has been imported; by default, of all packages."""
    wanted = [each for each in _kernels if each.function.__module__.startswith(packages or "")]
    # First those that no other process is at, so that processes which start together share the compiling.
    for each in wanted:
        with suppress(Timeout):
            each.load_from_cache(patience=0)
    for each in wanted:
        each.load()


def read_only(element: str, dimensions: int = 1) -> str:
    """The signature of a contiguous array that a kernel does not write, so any such array will do."""
    return f"Array({element}, {dimensions}, 'C', readonly=True)"


@cache
def _cache_folder(source: str) -> Path | None:
    """The cache holds machine code, so a shared temporary folder, which others could plant, is no fallback."""
    try:
        digest = hashlib.sha256(numba.__version__.encode() + Path(__file__).read_bytes())
        for sibling in sorted({Path(source), *Path(source).parent.glob("*kernels.py")}):
            digest.update(sibling.read_bytes())
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = base / "foldwise" / "kernels" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
