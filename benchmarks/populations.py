"""The populations of the coverage simulation, with their true scores by scikit-learn."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import softmax
from sklearn import metrics as oracle

from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs
from foldwise.core.predictions import ClassPredictions, NumberPredictions

POPULATION_ROWS = 2_000_000
ROWS_A_GROUP = 4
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
class Scenario:
    population: str
    n_rows: int
    design: str

    def __str__(self):
        return f"{self.population}/{self.n_rows}/{self.design}"

    @property
    def is_small(self):
        """Under 50 rows a class, or 100 rows of numbers."""
        return self.n_rows * min(CLASSES.get(self.population, [[0.5]])[0]) < 50

    def truth(self):
        # Neither design changes a row's own distribution.
        return _truth(self.population)

    def draw(self, random):
        groups = np.arange(self.n_rows) // ROWS_A_GROUP if self.design == "grouped" else None
        weights = random.lognormal(0, 0.5, self.n_rows) if self.design == "weighted" else np.ones(self.n_rows)
        draw = _draw_classes if self.population in CLASSES else _draw_numbers
        return [replace(p, weights=weights, groups=groups) for p in draw(self.population, self.n_rows, groups, random)]


SCENARIOS = [
    *(
        Scenario(population, n_rows, design)
        for population in ("balanced", "5% positives", "numbers")
        for n_rows in (50, 200, 2000)
        for design in ("plain", "weighted", "grouped")
    ),
    *(Scenario("balanced", 100, design) for design in ("plain", "weighted", "grouped")),
    *(Scenario("balanced, strong", n_rows, "plain") for n_rows in (100, 200)),
    Scenario("balanced, near perfect", 100, "plain"),
    Scenario("5% positives", 1000, "plain"),
    Scenario("numbers", 100, "plain"),
    *(Scenario("three classes", 200, design) for design in ("plain", "weighted", "grouped")),
]


def _noises(shape, groups, random):
    """One standard normal for each candidate. They share half their variance, as do the rows of a group."""

    def one():
        own = random.standard_normal(shape)
        return own if groups is None else (own + random.standard_normal(shape)[groups]) / np.sqrt(2)

    shared = one()
    return [(shared + one()) / np.sqrt(2) for _ in range(2)]


def _draw_classes(population, n_rows, groups, random):
    shares, distance = CLASSES[population]
    k, height = len(shares), distance / np.sqrt(2)
    actual = random.choice(k, n_rows, p=shares)
    if groups is not None:
        actual = np.where(random.random(n_rows) < 0.5, random.choice(k, n_rows, p=shares)[groups], actual)
    costs = Costs(np.array([[0.0, 1], [MISS_COST, 0]])) if k == 2 else None
    for noise in _noises((n_rows, k), groups, random):
        probabilities = softmax(height * (noise + height * np.eye(k)[actual]) + np.log(shares), axis=1)
        yield ClassPredictions(
            classes=ClassSet(tuple(map(str, range(k))), 1 if k == 2 else None, ordinal=k > 2),
            actual=actual,
            predicted=probabilities.argmax(axis=1),
            probabilities=probabilities,
            weights=np.ones(n_rows),
            costs=costs,
        )


def _draw_numbers(_, n_rows, groups, random):
    signal, *errors = _noises(n_rows, groups, random)[0], *_noises(n_rows, groups, random)
    actual = 20 + 2 * signal
    return [NumberPredictions(actual=actual, predicted=actual + e, weights=np.ones(n_rows)) for e in errors]


@cache
def _truth(population):
    p = Scenario(population, POPULATION_ROWS, "plain").draw(np.random.default_rng(0))[0]
    y, guess = p.actual, p.predicted
    if population not in CLASSES:
        return {
            "r2": oracle.r2_score(y, guess),
            "mae": oracle.mean_absolute_error(y, guess),
            "mse": oracle.mean_squared_error(y, guess),
            "mean_signed_difference": 0,
            "mape": oracle.mean_absolute_percentage_error(y, guess),
            "wape": oracle.mean_absolute_error(y, guess) / np.abs(y).mean(),
            "median_absolute_error": oracle.median_absolute_error(y, guess),
        }
    truth = {
        "accuracy": oracle.accuracy_score(y, guess),
        "balanced_accuracy": oracle.balanced_accuracy_score(y, guess),
        "kappa": oracle.cohen_kappa_score(y, guess),
        "mcc": oracle.matthews_corrcoef(y, guess),
        "f1_macro": oracle.f1_score(y, guess, average="macro"),
        "log_loss": oracle.log_loss(y, p.probabilities),
    }
    if p.n_classes > 2:
        return truth | {
            "kappa_quadratic": oracle.cohen_kappa_score(y, guess, weights="quadratic"),
            "roc_auc": oracle.roc_auc_score(y, p.probabilities, multi_class="ovo"),
            "roc_auc_ovr_macro": oracle.roc_auc_score(y, p.probabilities, multi_class="ovr"),
            "roc_auc_ovr_weighted": oracle.roc_auc_score(y, p.probabilities, multi_class="ovr", average="weighted"),
            "brier": oracle.brier_score_loss(y, p.probabilities),
        }
    scores = p.probabilities[:, 1]
    fpr, tpr, _ = oracle.roc_curve(y, scores)
    return truth | {
        "precision": oracle.precision_score(y, guess),
        "recall": oracle.recall_score(y, guess),
        "specificity": oracle.recall_score(y, guess, pos_label=0),
        "f1": oracle.f1_score(y, guess),
        "mean_cost": np.mean((y < guess) + MISS_COST * (y > guess)),
        "roc_auc": oracle.roc_auc_score(y, scores),
        "average_precision": oracle.average_precision_score(y, scores),
        "ks": np.max(tpr - fpr),
        "recall_at_fpr": tpr[fpr <= p.max_fpr].max(),
        "brier": oracle.brier_score_loss(y, scores),
        "roc": (fpr, tpr),
    }
