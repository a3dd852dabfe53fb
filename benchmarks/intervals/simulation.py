"""Draws a design's samples, and holds a comparison's intervals beside the reference's."""

import re
import warnings
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from benchmarks.intervals import references
from foldwise.errors import InvalidInputError
from tests.support.direct_runs import run_here

DOUBTS = ("small_sample", "heavy_tails", "undefined_metric")


@dataclass(frozen=True)
class Finding:
    """Each pair of figures is ours and the reference's. `width` is our median over the reference's."""

    design: str
    what: str
    coverage: tuple
    width: float | None = None
    power: tuple | None = None
    warned: float | None = None
    contradictions: int = 0

    @property
    def falls_short(self):
        """Of the floors: coverage of 93% or the reference's, 1.3 times its width, 85% of its power, and a warning in
        most samples where coverage is under 90%."""
        ours, theirs = self.coverage
        is_weak = self.power and self.power[0] < 0.85 * self.power[1]
        return ours < min(0.93, theirs) or self.width > 1.3 or is_weak or (ours < 0.9 and (self.warned or 0) <= 0.5)

    @classmethod
    def of(cls, design, what, ends, truth, passes, **others):
        """`ends` is samples × (ours, the reference's) × (lower, upper)."""
        lower, upper = ends[..., 0], ends[..., 1]
        ours, theirs = np.median(upper - lower, axis=0)
        coverage = tuple(np.mean((lower - 1e-12 <= truth) & (truth <= upper + 1e-12), axis=0))
        power = passes and tuple(np.mean(passes(lower, upper), axis=0))
        return cls(design, what, coverage, ours / theirs if theirs else np.inf if ours else 1.0, power, **others)


def request_for(table, metrics):
    """The columns and the fields of a comparison of `a` with `b`."""
    columns, body = dict(table), {"metrics": list(metrics), "curve_points": 0}
    if table["y"].dtype == float:
        sources = [{"predicted": name} for name in "ab"]
    elif table["a"].ndim == 1:
        sources, body["labels"] = [{"scores": name, "threshold": 0.5} for name in "ab"], [0, 1]
    else:
        body["labels"] = list(range(table["a"].shape[1]))
        sources = [{"probabilities": {str(c): f"{name}{c}" for c in body["labels"]}} for name in "ab"]
        columns |= {f"{name}{c}": own for name in "ab" for c, own in enumerate(columns.pop(name).T)}
    body |= {"weight": "weight"} if "weight" in table else {}
    body |= {"order_by": "time"} if "time" in table else {"group_by": "unit"} if "unit" in table else {}
    body |= {"costs": [{"actual": 1, "predicted": 0, "column": "miss_cost"}]} if "miss_cost" in table else {}
    candidates = [{"name": name, **source} for name, source in zip("ab", sources, strict=True)]
    return columns, body | {"candidates": candidates, "criteria": [{"metric": name} for name in metrics]}


def ends_of(estimate):
    """No interval claims nothing."""
    interval = estimate["interval"]
    return (interval["lower"], interval["upper"]) if interval else (-np.inf, np.inf)


def is_warned(run, name):
    of_it = re.compile(rf"(of|,|in) {name}\b")
    return any(w["code"] == DOUBTS[0] or (w["code"] in DOUBTS and of_it.search(w["message"])) for w in run["warnings"])


def simulate(design, samples):
    ends, warned, contradictions = defaultdict(list), defaultdict(list), defaultdict(int)
    for seed in range(samples):
        random = np.random.default_rng([seed, design.n_units])
        table = design.population.draw(design.n_units, random)
        columns, body = request_for(table, design.metrics)
        try:
            run = run_here("comparison", columns, seed=seed, **body)
        except InvalidInputError:
            assert len(np.unique(table["y"])) == 1
            continue
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            theirs = references.intervals(design.metrics, table, random)
        for name, pair in zip(design.metrics, run["result"]["pairs"], strict=True):
            estimates = run["result"]["candidates"][0]["metrics"][name], pair["difference"]
            for is_paired, (estimate, reference) in enumerate(zip(estimates, theirs[name], strict=True)):
                if estimate["value"] is not None:
                    ends[name, is_paired].append([ends_of(estimate), reference])
                    warned[name, is_paired].append(is_warned(run, name))
            lower, upper = ends_of(pair["difference"])
            contradictions[name, 1] += (pair["p_value"] is not None and pair["p_value"] < 0.05) == (lower <= 0 <= upper)

    whole, findings = design.population.whole(), []
    truths = [references.values(design.metrics, whole, candidate) for candidate in "ab"]
    for (name, is_paired), own in ends.items():
        a, b = (truth[name][0] for truth in truths)
        passes = (lambda _, upper: upper <= design.bound) if design.bound else None
        if is_paired:
            passes = None if a == b else (lambda lower, _: lower > 0) if a > b else (lambda _, upper: upper < 0)
        findings.append(
            Finding.of(
                design.name,
                f"{'paired ' * is_paired}{name}",
                np.array(own),
                a - b * is_paired,
                passes,
                warned=np.mean(warned[name, is_paired]),
                contradictions=contradictions[name, is_paired],
            )
        )
    return findings
