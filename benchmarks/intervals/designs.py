"""The samples that are drawn, and the metrics that are judged on each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.intervals import real_tables as real
from benchmarks.intervals.simulation import simulate
from benchmarks.intervals.synthetic import Synthetic

NUMBERS = ("mae", "mse", "rmse", "r2", "wape", "median_absolute_error")
DECISIONS = ("accuracy", "precision", "recall", "f1", "balanced_accuracy", "kappa", "mcc")
SCORES = ("roc_auc", "average_precision", "ks", "recall_at_fpr", "log_loss", "brier")
MANY_CLASSES = ("accuracy", "f1_macro", "balanced_accuracy", "kappa", "mcc", "roc_auc_ovr_macro", "log_loss", "brier")


@dataclass(frozen=True)
class Real:
    """Samples are drawn with replacement, of whole groups where the table has any. The truth is the whole table's."""

    whole: Callable
    # Deals independent rows into this many groups, which mean nothing.
    arbitrary_groups: int = 0

    def draw(self, n_units, random):
        whole = self.whole()
        if "unit" in whole:
            order = np.argsort(whole["unit"], kind="stable")
            groups = np.split(order, np.flatnonzero(np.diff(whole["unit"][order])) + 1)
            chosen = [groups[place] for place in random.integers(len(groups), size=n_units)]
            rows, units = np.concatenate(chosen), {"unit": np.repeat(np.arange(n_units), list(map(len, chosen)))}
        else:
            rows = random.integers(len(whole["y"]), size=n_units)
            units = {"unit": np.arange(n_units) % self.arbitrary_groups} if self.arbitrary_groups else {}
        return {name: column[rows] for name, column in whole.items()} | units


@dataclass(frozen=True)
class Design:
    """Without a `bound`, power is the share of samples that find the true difference. With one, `a` alone also has
    power: the share that show it to be at most that."""

    name: str
    population: Real | Synthetic
    n_units: int
    metrics: tuple[str, ...]
    bound: float | None = None

    def __str__(self):
        return self.name

    def simulate(self, samples):
        return simulate(self, samples)


def _against_itself():
    return real.dear_diamonds() | {"b": real.dear_diamonds()["a"]}


def _synthetic(name, n_rows, design="plain"):
    metrics = {"numbers": (*NUMBERS, "mape"), "three classes": MANY_CLASSES}.get(
        name, (*DECISIONS, *SCORES, "mean_cost")
    )
    return Design(f"made up: {name}, {n_rows:,} rows, {design}", Synthetic(name, design), n_rows, metrics)


REAL = [
    Design("InstEval ratings, 30 lecturers", Real(real.lecturers), 30, ("mse",)),
    Design("InstEval ratings, 1,128 lecturers", Real(real.lecturers), 1128, ("mse",)),
    Design("InstEval good ratings, 30 lecturers", Real(real.good_ratings), 30, ("error_rate", "f1", "roc_auc")),
    Design("diamonds' price, 5,000 rows in 100 groups", Real(real.prices, 100), 5000, ("mae",)),
    Design("CPS1988 wage, 1,000 rows", Real(real.wages), 1000, NUMBERS),
    Design("dear diamonds, 300 rows", Real(real.dear_diamonds), 300, ("log_loss",), bound=0.15),
    Design("dear diamonds, 300 rows, against itself", Real(_against_itself), 300, ("log_loss",)),
    Design("dear diamonds, 1,000 rows", Real(real.dear_diamonds), 1000, (*DECISIONS, *SCORES)),
    Design("ratdat species, 300 rows", Real(real.species), 300, ("f1_macro",)),
    Design("ratdat species, 2,000 rows", Real(real.species), 2000, ("f1_macro",)),
    Design("RandHIE stays, 1,000 rows", Real(real.hospital_stays), 1000, ("mean_cost",)),
    Design("Default, 1,000 rows", Real(real.defaults), 1000, (*DECISIONS, *SCORES)),
    Design("SmokeBan, 46 rows", Real(real.smokers), 46, ("roc_auc", "log_loss")),
    Design("HI insurance, 300 weighted rows", Real(real.insured), 300, (*DECISIONS, *SCORES)),
    Design("Chem97 scores, 30 districts", Real(real.exam_scores), 30, NUMBERS),
    Design("Chem97 passes, 100 schools", Real(real.exam_passes), 100, (*DECISIONS, *SCORES)),
    Design("deliveries, 40 rows", Real(real.deliveries), 40, (*NUMBERS, "mape")),
    Design("deliveries, 200 rows", Real(real.deliveries), 200, (*NUMBERS, "mape")),
    Design("rwm5yr doctor visits, 500 rows", Real(real.doctor_visits), 500, NUMBERS),
    Design("made up: AR(1) errors, 600 rows in time order", Synthetic("numbers", "serial"), 600, ("mae", "mse")),
]
SYNTHETIC = [
    *(
        _synthetic(name, n_rows, design)
        for name in ("balanced", "5% positives", "numbers")
        for n_rows in (50, 200, 2000)
        for design in ("plain", "weighted", "grouped")
    ),
    *(_synthetic("balanced", 100, design) for design in ("plain", "weighted", "grouped")),
    *(_synthetic("balanced, strong", n_rows) for n_rows in (100, 200)),
    _synthetic("balanced, near perfect", 100),
    _synthetic("5% positives", 1000),
    _synthetic("numbers", 100),
    *(_synthetic("three classes", 200, design) for design in ("plain", "weighted", "grouped")),
]
