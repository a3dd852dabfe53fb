"""Made-up populations, each with two candidates that are equally good."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter
from scipy.special import softmax

POPULATION_ROWS = 1_000_000
ROWS_A_GROUP, ROWS_A_BLOCK = 4, 30
MISS_COST = 5
# Each class's share, and how far apart the classes lie. The two-class AUCs are 0.80, 0.98, 0.998 and 0.92.
CLASSES = {
    "balanced": ((0.5, 0.5), 1.2),
    "balanced, strong": ((0.5, 0.5), 3.0),
    "balanced, near perfect": ((0.5, 0.5), 4.0),
    "5% positives": ((0.95, 0.05), 2.0),
    "three classes": ((0.4, 0.3, 0.3), 2.0),
}


@dataclass(frozen=True)
class Synthetic:
    """`design` is plain, weighted, grouped, or serial: errors that are AR(1) with a correlation of 0.8."""

    name: str
    design: str = "plain"

    def whole(self):
        """No design changes a row's own distribution, and neither candidate is better."""
        table = Synthetic(self.name).draw(POPULATION_ROWS, np.random.default_rng(0))
        return table | {"b": table["a"]}

    def draw(self, n_rows, random):
        table = self._classes(n_rows, random) if self.name in CLASSES else self._numbers(n_rows, random)
        if self.design == "weighted":
            table["weight"] = random.lognormal(0, 0.5, n_rows)
        if self.design in ("grouped", "serial"):
            table["unit"] = np.arange(n_rows) // (ROWS_A_GROUP if self.design == "grouped" else ROWS_A_BLOCK)
        return table | ({"time": np.arange(n_rows)} if self.design == "serial" else {})

    def _noises(self, shape, random):
        """One standard normal for each candidate. They share half their variance, as do the rows of a group."""

        def one():
            if self.design == "serial":
                return lfilter([0.6], [1, -0.8], random.standard_normal(shape[0] + 50))[50:]
            own, of_groups = random.standard_normal((2, *shape))
            return (
                (own + of_groups[np.arange(shape[0]) // ROWS_A_GROUP]) / np.sqrt(2) if self.design == "grouped" else own
            )

        shared = one()
        return [(shared + one()) / np.sqrt(2) for _ in range(2)]

    def _classes(self, n_rows, random):
        shares, distance = CLASSES[self.name]
        k, height = len(shares), distance / np.sqrt(2)
        y, of_groups = random.choice(k, (2, n_rows), p=shares)
        if self.design == "grouped":
            y = np.where(random.random(n_rows) < 0.5, of_groups[np.arange(n_rows) // ROWS_A_GROUP], y)
        a, b = (
            softmax(height * (noise + height * np.eye(k)[y]) + np.log(shares), axis=1)
            for noise in self._noises((n_rows, k), random)
        )
        if k > 2:
            return {"y": y, "a": a, "b": b}
        return {"y": y, "a": a[:, 1], "b": b[:, 1], "miss_cost": np.full(n_rows, float(MISS_COST))}

    def _numbers(self, n_rows, random):
        y = 20 + 2 * self._noises((n_rows,), random)[0]
        a, b = (y + errors for errors in self._noises((n_rows,), random))
        return {"y": y, "a": a, "b": b}
