"""`functools.cached_property` as it is from Python 3.12 on.

Before, it takes one lock for all instances of a class, which is slow and makes requests wait for each other.
"""

import sys
from functools import cached_property as _locking
from typing import TYPE_CHECKING

__all__ = ["cached_property"]

if TYPE_CHECKING or sys.version_info >= (3, 12):
    cached_property = _locking
else:

    class cached_property(_locking):
        def __get__(self, instance: object, owner: type | None = None) -> object:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
