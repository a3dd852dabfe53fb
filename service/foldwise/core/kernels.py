"""Compiles numba kernels on first use, through a cache that several processes can share.

numba's own cache is corrupted by processes that compile at once, and does not notice a change in a
function that a kernel calls. So compiling happens under a file lock, in a folder named by the hash of
every kernel's source. Kernels live in files named `*kernels.py`.
"""

import hashlib
import os
import shutil
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import numba
from filelock import FileLock, Timeout

P = ParamSpec("P")
R = TypeVar("R")

# Kernels release the interpreter's lock, so a task process can end with its parent in mid-kernel.
_OPTIONS = {"nogil": True, "error_model": "numpy"}
# The lock's holder may be frozen, or starved of the processor.
LOCK_SECONDS = 30
_loaders: list[tuple[str, Callable[[], object]]] = []


def kernel(signature: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """A compiled function that Python calls."""

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        @cache
        def load() -> Callable[P, R]:
            return _compile(function, signature)

        @wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            return load()(*args, **kwargs)

        _loaders.append((function.__module__, load))
        return call

    return decorate


def kernel_part(function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call; it is compiled and cached as part of them."""
    return cast(Callable[P, R], numba.njit(**_OPTIONS)(function))


def load_kernels(package: str = "foldwise") -> None:
    """Compile or load every kernel of this package that has been imported."""
    for module, load in _loaders:
        if module.startswith(package):
            load()


def read_only(element: str, dimensions: int = 1) -> str:
    """The signature of a contiguous array that a kernel does not write, so any such array will do."""
    return f"Array({element}, {dimensions}, 'C', readonly=True)"


def _compile(function: Callable[P, R], signature: str) -> Callable[P, R]:
    def build(*, cached: bool) -> Callable[P, R]:
        return cast(Callable[P, R], numba.njit(signature, cache=cached, **_OPTIONS)(function))

    folder = _cache_folder()
    if folder is None:
        return build(cached=False)
    try:
        with FileLock(folder / "compile.lock", timeout=LOCK_SECONDS):
            numba.config.CACHE_DIR = str(folder / "compiled")
            try:
                return build(cached=True)
            except Exception:
                # A power cut or a full disk leaves files that numba cannot read.
                shutil.rmtree(folder / "compiled", ignore_errors=True)
    except Timeout:
        pass
    # A kernel's own fault is raised again here.
    return build(cached=False)


@cache
def _cache_folder() -> Path | None:
    """The cache holds machine code, so a shared temporary folder, which others could plant, is no fallback."""
    digest = hashlib.sha256(numba.__version__.encode())
    for source in sorted(Path(__file__).parent.rglob("*kernels.py")):
        digest.update(source.read_bytes())
    try:
        base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        folder = base / "foldwise" / "kernels" / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder if os.access(folder, os.W_OK) else None
