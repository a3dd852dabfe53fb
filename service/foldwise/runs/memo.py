"""Lets the tasks of one run share, within a process, what they would each build alike."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")

# The entries are whole tables, so few are kept.
CAPACITY = 2

_entries: OrderedDict[Hashable, Any] = OrderedDict()
_lock = threading.RLock()


def remember(key: Hashable, build: Callable[[], T]) -> T:
    with _lock:
        if key not in _entries:
            while len(_entries) >= CAPACITY:
                _entries.popitem(last=False)
            _entries[key] = build()
        _entries.move_to_end(key)
        entry: T = _entries[key]
        return entry
