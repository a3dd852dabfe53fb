"""Rows that a sample may have missed.

A bootstrap can only reweight what it saw, so a sample with no errors, or with none of the large ones,
looks surer than it is. These made-up rows, worth about two observations in all, stand for the rest.
"""

from collections import Counter
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from foldwise.core.arrays import Floats, Ints, weighted_mean
from foldwise.core.inference.ordering import order_classes
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions
from foldwise.core.sorting import sort_in_place

# Each class's made-up rows borrow their scores from this many places in another's range.
DONORS = 4

Rows = TypeVar("Rows", ClassPredictions, NumberPredictions)


@dataclass(frozen=True, eq=False)
class Extended:
    """The real rows, then the made-up ones, whose weight is zero. A made-up row is worth `shares` of an
    observation, and an observation of its kind weighs `masses`."""

    predictions: Predictions
    shares: Floats
    masses: Floats


def add_unseen(p: Predictions, sizes: Floats, order: Ints) -> Extended:
    """`sizes` are the strata's effective sizes, and `order` is the rows' own."""
    return _add_classes(p, sizes, order) if isinstance(p, ClassPredictions) else _add_numbers(p, sizes, order)


def _add_classes(p: ClassPredictions, sizes: Floats, order: Ints) -> Extended:
    """For each class, right rows and wrong ones: with two classes, Jeffreys' half a row in each cell."""
    classes = order_classes(p)
    occurs = p.support[classes] > 0
    # Averages leave an absent class out. But it may be all that a sample of one class lacks, or the costly one.
    imagined = classes if occurs.sum() == 1 or p.costs is not None else classes[occurs]
    is_decided = False if p.predicted is None else np.bincount(p.predicted, minlength=p.n_classes)[classes] > 0
    rivals = classes[np.isin(classes, imagined) | is_decided]
    members = {label: order[p.actual[order] == label] if p.support[label] else order for label in imagined}
    typical = {label: _spread_over(p, label, rows) for label, rows in members.items()}

    made_up: Counter[tuple[int, int, int]] = Counter()
    for label in imagined:
        others = np.roll(rivals, -int(np.argmax(rivals == label)))[1:]
        for turn in range(DONORS):
            for decision in (label, *others[turn % max(len(others), 1) :][:1]):
                # Without scores one donor is as good as another, and rows that are alike are drawn as one.
                made_up[label, decision, typical.get(decision, typical[label])[turn * p.is_ranked]] += 1
    actual, predicted, donors = np.array(list(made_up)).T
    extended = _append(p, donors)
    extended.actual[len(p) :] = actual
    if extended.predicted is not None:
        extended.predicted[len(p) :] = predicted
    for amounts in extended.costs.amounts.values() if extended.costs else ():
        means = {label: weighted_mean(amounts[rows], p.mass[rows]) for label, rows in members.items()}
        amounts[len(p) :] = [means[label] for label in actual]
    shares = np.array(list(made_up.values())) / (DONORS * max(len(imagined), 2))
    masses = np.where(sizes > 0, p.support / sizes, p.support.sum() / np.nansum(sizes))
    return Extended(extended, shares, masses[actual])


def _spread_over(p: ClassPredictions, label: int, rows: Ints) -> Ints:
    places = ((np.arange(DONORS) + 0.5) / DONORS * len(rows)).astype(np.intp)
    if not p.is_ranked:
        return rows[places]
    # As a stable sort would place them, without its cost.
    scores = p.scores_for(label)[rows]
    ascending = sort_in_place(scores.astype(np.float64))
    ties_before = places - np.searchsorted(ascending, ascending[places])
    return rows[[np.flatnonzero(scores == s)[before] for s, before in zip(ascending[places], ties_before, strict=True)]]


def _add_numbers(p: NumberPredictions, sizes: Floats, order: Ints) -> Extended:
    """The worst errors again or, where all errors are of one size, errors as large as the target's spread."""
    actual, errors = p.actual[order], (p.actual - p.predicted)[order]
    relative = np.abs(errors) / np.where(actual == 0, np.inf, np.abs(actual))
    extended = _append(p, order[[errors.argmax(), errors.argmin(), relative.argmax()]])
    if np.ptp(np.abs(errors)) <= 1e-12 * np.abs(actual).max():
        spread = np.sqrt(weighted_mean(np.square(p.actual - weighted_mean(p.actual, p.mass)), p.mass))
        extended.predicted[len(p) :] += (spread + abs(errors[0])) * np.array([1, -1, 0])
    return Extended(extended, np.full(3, 0.5), np.full(3, p.mass.sum() / sizes[0]))


def _append(p: Rows, templates: Ints) -> Rows:
    rows = np.concatenate([np.arange(len(p)), templates])
    extended = replace(p, copies=None, groups=None).take(rows)
    return replace(extended, weights=np.append(p.mass, np.zeros(len(templates))))
