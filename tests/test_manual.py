"""The manual's commands work, and the benchmarks still run."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support.shared import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REQUESTS = [
    pytest.param(*found, id=f"{page.name} {found[0]}")
    for page in PAGES
    for found in re.findall(r"curl -s localhost:8000(/v1/[a-z/-]+) [^`]*? -d '([^']*)'", page.read_text())
]


@pytest.mark.parametrize(("path", "body"), REQUESTS)
def test_a_request_in_the_manual_succeeds(api, path, body):
    reply = api.ok(path, **json.loads(body))
    assert "status" not in reply or api.ended(reply["id"])["status"] == "succeeded"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["fraud_gate", "--rows", "20000"], "peak memory"),
        (["interval_coverage", "--samples", "2", "--only", "balanced/100/"], "| balanced | 100 | grouped |"),
    ],
)
def test_a_benchmark_runs_at_a_tiny_size(arguments, expected):
    command = [sys.executable, "-m", f"benchmarks.{arguments[0]}", *arguments[1:]]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True)
    assert expected in done.stdout, done.stderr
