"""Foldwise: how good is this model, how sure are we, and is it better than that one?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.client import ApiError, Client, ClientError, RunError

__all__ = ["ApiError", "Client", "ClientError", "RunError"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """On first use, since every process of the service imports this module, and needs no client."""
    if name in __all__:
        return getattr(import_module("foldwise.client"), name)
    raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
