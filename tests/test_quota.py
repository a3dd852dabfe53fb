"""Cores and memory, from files laid out as the kernel's documentation of cgroups has them."""

import os
from types import SimpleNamespace

import psutil
import pytest

from foldwise import quota

GB = 2**30
VERSION_1 = "5:memory:/docker/a\n3:cpu,cpuacct:/docker/a\n2:cpuset:/\n0::/\n"
CASES = {
    "no cgroups, as on macOS": (None, {}, 64, 256),
    "no limits": ("0::/\n", {"cpu.max": "max 100000", "memory.max": "max"}, 64, 256),
    "docker run --cpus 2.5 --memory 4g": ("0::/\n", {"cpu.max": "250000 100000", "memory.max": 4 * GB}, 3, 4),
    "a tenth of a core": ("0::/\n", {"cpu.max": "10000 100000"}, 1, 256),
    "more than the host has": ("0::/\n", {"cpu.max": "10000000 100000", "memory.max": 999 * GB}, 64, 256),
    "a parent's tighter limit": (
        "0::/pod/a:b\n",
        {
            "pod/cpu.max": "100000 50000",
            "pod/memory.max": 8 * GB,
            "pod/a:b/cpu.max": "400000 100000",
            "pod/a:b/memory.max": 6 * GB,
            "other/memory.max": GB,
        },
        2,
        6,
    ),
    "version 1, mounted at the container's own group": (
        VERSION_1,
        {"cpu/cpu.cfs_quota_us": 400_000, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": 2 * GB},
        4,
        2,
    ),
    "version 1 without limits": (
        VERSION_1,
        {"cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100_000, "memory/memory.limit_in_bytes": 2**63 - 4096},
        64,
        256,
    ),
}


@pytest.mark.parametrize(("membership", "files", "cores", "gigabytes"), CASES.values(), ids=CASES)
def test_the_tightest_limit_holds(tmp_path, monkeypatch, membership, files, cores, gigabytes):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=256 * GB))
    laid_out = {f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()}
    for name, text in (laid_out | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (quota.count_cores(tmp_path), quota.total_memory(tmp_path)) == (cores, gigabytes * GB)
