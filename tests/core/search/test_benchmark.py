"""The benchmark still runs, and its functions are the published ones."""

import math
import sys

import pytest

from benchmarks import search_regret
from benchmarks.search_tasks import TASKS


@pytest.mark.parametrize(
    ("name", "point", "optimum"),
    [
        ("example", [4.0803], -1.58933),
        ("branin", [math.pi, 2.275], 0.397887),
        ("hartmann", [0.20169, 0.150011, 0.476874, 0.275332, 0.311652, 0.6573], -3.32237),
    ],
)
def test_a_function_has_its_known_optimum(name, point, optimum):
    task = TASKS[name]
    at_optimum = task.loss(**dict(zip(task.space, point, strict=True)))
    assert [at_optimum, task.optimum] == pytest.approx([optimum] * 2, abs=1e-5)


def test_the_benchmark_runs_at_a_tiny_size(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["", "--seeds", "1", "--trials", "3", "--timed-at", "3", "--only", "svr", "tree"])
    monkeypatch.setattr(search_regret, "TIMED", 1)
    search_regret.main()
    printed = capsys.readouterr().out
    assert "| svr |" in printed
    assert "tree: a suggestion at 3 trials" in printed
