"""Which code this is. Results of other code are not to be mixed with ours, whatever its version number says."""

import hashlib
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import foldwise

_LIBRARIES = ("numpy", "scipy", "numba", "pydantic", "polars", "lightgbm")


@cache
def code_version() -> str:
    digest = hashlib.sha256(repr([sys.version_info[:2], *map(_version_of, _LIBRARIES)]).encode())
    package = Path(foldwise.__file__).parent
    for source in sorted(package.rglob("*.py"), key=lambda path: path.parts):
        # A wheel has the migrations in the package, and a checkout beside it.
        if source.parts[len(package.parts)] != "migrations":
            digest.update(source.read_bytes())
    return f"{foldwise.__version__}+{digest.hexdigest()[:16]}"


def _version_of(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
