"""How often gates with many slices fail an equal challenger, and pass a better one."""

from dataclasses import dataclass

import numpy as np

from benchmarks.intervals.real_tables import flights
from tests.support.direct_runs import run_here

ROWS_A_SLICE, MARGIN, MOST_SAMPLES = 300, 0.02, 100
# A late arrival is scored by the departure delay plus so many minutes of each candidate's own noise.
CHAMPION, CHALLENGERS = 15, {"equal": 15, "better by 0.008": 13.35}
HEADER = (
    "| challenger | slices | fails | passes under `all` | under `no_harm` | without slices |\n|---|---|---|---|---|---|"
)


@dataclass(frozen=True)
class Gate:
    challenger: str
    n_slices: int

    def __str__(self):
        return f"gate/{self.challenger}/{self.n_slices} slices"

    def rates(self, samples):
        """One run gives all four, since the rule changes no check."""
        (late, delay), n_rows, found = flights(), self.n_slices * ROWS_A_SLICE, []
        for seed in range(samples):
            random = np.random.default_rng([seed, self.n_slices])
            rows, noises = random.integers(len(late), size=n_rows), (CHALLENGERS[self.challenger], CHAMPION)
            columns = {name: delay[rows] + random.normal(0, sd, n_rows) for name, sd in zip("ab", noises, strict=True)}
            result = run_here(
                "comparison",
                columns | {"y": late[rows], "slice": np.arange(n_rows) % self.n_slices},
                candidates=[{"name": name, "scores": name} for name in "ab"],
                criteria=[{"metric": "roc_auc", "margin": MARGIN}],
                metrics=["roc_auc"],
                slice_by=["slice"],
                slice_rule="no_harm",
                curve_points=0,
            )["result"]
            passes, do_all_pass = result["verdict"] == "pass", all(s["verdict"] == "pass" for s in result["slices"])
            found.append(
                [result["verdict"] == "fail", passes and do_all_pass, passes, result["pairs"][0]["gate"] == "pass"]
            )
        return np.mean(found, axis=0)

    def simulate(self, samples):
        rates = " | ".join(f"{100 * rate:.0f}" for rate in self.rates(min(samples, MOST_SAMPLES)))
        return f"| {self.challenger} | {self.n_slices} | {rates} |"


GATES = [Gate(challenger, n_slices) for challenger in CHALLENGERS for n_slices in (10, 50)]
