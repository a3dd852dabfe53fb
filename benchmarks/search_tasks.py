"""What the searches are measured on. Every task is a loss to minimise."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl
from sklearn.datasets import load_diabetes
from sklearn.model_selection import KFold
from sklearn.preprocessing import scale
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeClassifier

from tests.support.searching import choice, floats, ints, wavy

HARTMANN_HEIGHTS = np.array([1.0, 1.2, 3.0, 3.2])
HARTMANN_SLOPES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
HARTMANN_CENTERS = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


@dataclass(frozen=True)
class Task:
    space: dict
    loss: Callable[..., float]
    # Where it is not known, the lowest loss that any search of the run found stands in for it.
    optimum: float | None = None


def branin(x, y):
    valley = y - 5.1 / (4 * math.pi**2) * x**2 + 5 / math.pi * x - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def hartmann(**params):
    gaps = np.array(list(params.values())) - HARTMANN_CENTERS
    return float(-HARTMANN_HEIGHTS @ np.exp(-np.sum(HARTMANN_SLOPES * gaps**2, axis=1)))


def out_of_fold(features, target, predict):
    """The mean squared error over three fixed folds."""
    folds = KFold(3, shuffle=True, random_state=0).split(features)
    errors = [predict(features[train], target[train], features[test]) - target[test] for train, test in folds]
    return float(np.mean(np.concatenate(errors) ** 2))


@cache
def diabetes():
    return tuple(map(scale, load_diabetes(return_X_y=True)))


@cache
def adult():
    table = pl.read_csv((files("foldwise") / "data/adult.csv.gz").read_bytes(), n_rows=4000)
    codes = table.with_columns(pl.col(pl.String).rank("dense") - 1).fill_null(-1).cast(pl.Float32)
    return codes.drop("income").to_numpy(), codes["income"].to_numpy()


def svr_on_diabetes(**params):
    return out_of_fold(*diabetes(), lambda x, y, new: SVR(**params).fit(x, y).predict(new))


def tree_on_adult(**params):
    tree = DecisionTreeClassifier(random_state=0, **params)
    return out_of_fold(*adult(), lambda x, y, new: tree.fit(x, y).predict_proba(new)[:, 1])


TASKS = {
    "example": Task({"p": floats(0, 10)}, lambda p: -wavy(p), -1.5893346263844546),
    "branin": Task({"x": floats(-5, 10), "y": floats(0, 15)}, branin, 5 / (4 * math.pi)),
    "hartmann": Task({f"x{axis}": floats(0, 1) for axis in range(6)}, hartmann, -3.32236801141551),
    "svr": Task(
        {"C": floats(1e-2, 1e2, log=True), "gamma": floats(1e-4, 10, log=True), "epsilon": floats(1e-2, 2, log=True)},
        svr_on_diabetes,
    ),
    "tree": Task(
        {
            "max_depth": ints(1, 20),
            "min_samples_leaf": ints(1, 200, log=True),
            "ccp_alpha": floats(1e-5, 1e-1, log=True),
            "criterion": choice("gini", "entropy"),
        },
        tree_on_adult,
    ),
}
