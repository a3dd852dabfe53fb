"""Keeps one command from importing parts of libraries that it will most likely not use."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

# Few requests need scipy's to be checked, and only scipy's `from numpy import *` asks for numpy's.
_SELDOM_USED = (
    *("numpy.f2py", "numpy.testing"),
    *("scipy.fft", "scipy.linalg", "scipy.optimize", "scipy.sparse", "scipy.special"),
)


class _StandIn(ModuleType):
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module(self.__name__), name)


def defer_submodules() -> None:
    """From now on `from scipy import optimize`, in any module, imports it only when one of its names is first used."""
    for name in _SELDOM_USED:
        package, _, submodule = name.partition(".")
        vars(import_module(package)).setdefault(submodule, _StandIn(name))


def skip_httpx_command() -> None:
    """httpx imports its own command line, with click and Pygments, and does without if it cannot."""
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
