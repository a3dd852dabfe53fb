"""A selection between nested least-squares models, beside the plain test of Bayle et al. (2020) on the same folds.

The truth is the difference between the two ways of fitting, over training sets of the folds' size.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from benchmarks.intervals.real_tables import WAGE_FEATURES, workers
from benchmarks.intervals.references import mean_interval
from benchmarks.intervals.simulation import Finding, ends_of
from tests.support.direct_runs import run_here

FOLDS = 10


def log_wages():
    rows, _ = workers()
    return np.log(rows.wage.to_numpy()), rows[WAGE_FEATURES].to_numpy(float)


def made_up(effect, n_extra):
    """The further features explain `effect` times what it costs to fit them, on 270 rows."""
    x, noise = np.split(np.random.default_rng(0).standard_normal((200_000, 3 + n_extra)), [-1], axis=1)
    return x @ [1, 1, *[np.sqrt(effect / 270)] * n_extra] + noise[:, 0], x


def _errors(x, y, n_extra, train, test):
    """Squared errors with all features, less those without the last few."""
    both = (np.column_stack([np.ones(len(y)), own]) for own in (x, x[:, :-n_extra]))
    return np.subtract(*(np.square(y[test] - own[test] @ np.linalg.lstsq(own[train], y[train])[0]) for own in both))


@dataclass(frozen=True)
class Nested:
    name: str
    population: Callable = field(repr=False)
    n_extra: int = 1
    n_rows: int = 300

    def truth(self, y, x):
        """The expected loss of a linear fit is a quadratic form in the population's moments."""
        random, joined = np.random.default_rng(1), np.column_stack([y, np.ones(len(y)), x])
        moments, differences = joined.T @ joined / len(y), []
        for _ in range(4000):
            rows, losses = joined[random.integers(len(y), size=self.n_rows * (FOLDS - 1) // FOLDS)], []
            for width in (joined.shape[1], joined.shape[1] - self.n_extra):
                weights = np.append(1, -np.linalg.lstsq(rows[:, 1:width], rows[:, 0])[0])
                losses.append(weights @ moments[:width, :width] @ weights)
            differences.append(np.subtract(*losses))
        return np.mean(differences)

    def simulate(self, samples):
        (all_y, all_x), ends = self.population(), []
        names = [f"x{place}" for place in range(all_x.shape[1])]
        candidates = [
            {"name": n, "model": {"kind": "linear"}, "features": f}
            for n, f in (("a", names), ("b", names[: -self.n_extra]))
        ]
        for seed in range(samples):
            rows = np.random.default_rng([seed, self.n_rows]).integers(len(all_y), size=self.n_rows)
            y, x, differences = all_y[rows], all_x[rows], np.empty(self.n_rows)
            columns = dict(zip(names, x.T, strict=True)) | {"y": y}
            run = run_here("selection", columns, candidates=candidates, metric="mse", metrics=["mse"], seed=seed)
            folds = run["files"]["predictions"].sort("row")["fold"].to_numpy()
            for fold in np.unique(folds):
                differences[folds == fold] = _errors(x, y, self.n_extra, folds != fold, folds == fold)
            ends.append([ends_of(run["result"]["pairs"][0]["difference"]), mean_interval(differences)])
        truth = self.truth(all_y, all_x)
        passes = (lambda _, upper: upper < 0) if truth < -1e-3 else None
        return [Finding.of(self.name, "paired mse", np.array(ends), truth, passes)]


SELECTIONS = [
    Nested("CPS1988 log wage, selection on 300 rows", log_wages),
    *(
        Nested(
            f"made up: selection, {n} more {'feature' if n == 1 else 'features'} {worth}",
            partial(made_up, effect, n),
            n,
        )
        for n in (1, 10)
        for worth, effect in (("of no use", 0), ("worth the cost", 1), ("worth 5 times the cost", 5))
    ),
]
