"""The cores and memory that this process may use. In a container that is its quota, which the host's totals ignore."""

import math
import os
from pathlib import Path

import psutil


def count_cores(root: Path = Path("/")) -> int:
    """A part of a core counts as one, so that none of the quota lies idle."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for group in _control_groups(root, "cpu"):
        match _numbers(group / "cpu.max") or _numbers(group / "cpu.cfs_quota_us", group / "cpu.cfs_period_us"):
            case [quota, period]:
                cores = min(cores, math.ceil(quota / period))
    return cores


def total_memory(root: Path = Path("/")) -> int:
    """In bytes."""
    files = (
        group / name for group in _control_groups(root, "memory") for name in ("memory.max", "memory.limit_in_bytes")
    )
    return min([psutil.virtual_memory().total, *(limit for file in files for limit in _numbers(file))])


def _control_groups(root: Path, controller: str) -> list[Path]:
    """The folders of this process's cgroup, of version 1 or 2, and of those above it, whose limits also hold."""
    folders = []
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            mount, own = root / "sys/fs/cgroup" / (controller if controllers else ""), Path(path.lstrip("/"))
            folders += [mount / group for group in (own, *own.parents)]
    return folders


def _numbers(*files: Path) -> list[int]:
    """Empty if there is no limit, which is written as `max` or -1."""
    words = [word for file in files for word in _read(file).split()]
    return [int(word) for word in words] if all(map(str.isdecimal, words)) else []


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="surrogateescape")
    except OSError:
        return ""
