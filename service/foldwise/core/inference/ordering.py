"""An order of classes and of rows that follows from their content alone.

Random draws are dealt out in this order, so an interval does not move when the rows are shuffled, the
weights rescaled, or the labels renamed or listed in another order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import singledispatch
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints, are_equal
from foldwise.core.labels import sort_labels
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.core.sorting import order_of, rank

Hashes = NDArray[np.uint64]
_FACTORS = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9], dtype=np.uint64)


def _mix(hashes: Hashes, values: NDArray[Any]) -> Hashes:
    bits: Hashes = np.add(values, 0.0).view(np.uint64) if values.dtype == np.float64 else values.astype(np.uint64)
    bits ^= hashes
    bits *= _FACTORS[0]
    bits += 1
    bits ^= bits >> 32
    bits *= _FACTORS[1]
    bits ^= bits >> 29
    return bits


def _hash_of_weights(p: Predictions) -> Hashes:
    hashes = np.zeros(len(p), dtype=np.uint64)
    if not are_equal(p.weights):
        hashes = _mix(hashes, rank(p.weights)[1])
    return hashes if p.copies is None else _mix(hashes, p.copies)


def order_classes(p: ClassPredictions) -> Ints:
    """The positive class first. Only classes that nothing else tells apart go by name."""
    labels, positive = p.classes.labels, p.classes.positive
    if len(labels) == 2 and positive is not None:
        return np.array([positive, 1 - positive])
    rows = _hash_of_weights(p)
    if p.probabilities is not None:
        rows = _mix(rows, p.probabilities[np.arange(len(p)), p.actual])
    is_positive = np.arange(len(labels)) == positive
    marks = _mix(np.zeros(len(labels), dtype=np.uint64), is_positive)
    predicted = p.actual if p.predicted is None else p.predicted
    # Each round tells classes apart by the marks of those that they are confused with.
    for _ in range(3 if len(labels) > 2 else 0):
        cells = _mix(_mix(_mix(rows, marks[p.actual]), marks[predicted]), predicted == p.actual)
        for side in (p.actual, predicted):
            sums = np.zeros(len(labels), dtype=np.uint64)
            np.add.at(sums, side, cells)
            marks = _mix(marks, sums)
    by_name = {label: place for place, label in enumerate(sort_labels(labels))}
    return np.lexsort((np.array([by_name[label] for label in labels]), marks, ~is_positive))


def order_rows(candidates: Sequence[Predictions]) -> Ints:
    """Rows that tie are alike in all that any candidate is scored by."""
    hashes = _hash_of_weights(candidates[0])
    for candidate in candidates:
        for column in _columns(candidate):
            hashes = _mix(hashes, column)
    return order_of(hashes)


@singledispatch
def _columns(p: Predictions) -> Iterator[Floats | Ints]:
    for own in fields(p)[len(fields(Predictions)) :]:
        if own.compare and isinstance(values := getattr(p, own.name), np.ndarray):
            yield from values.reshape(len(p), -1).T


@_columns.register
def _(p: ClassPredictions) -> Iterator[Floats | Ints]:
    classes = order_classes(p)
    place = np.argsort(classes)
    yield place[p.actual]
    if p.predicted is not None:
        yield place[p.predicted]
    if p.scores is not None:
        yield p.scores
    elif p.probabilities is not None:
        yield from (p.probabilities[:, label] for label in classes[: 1 if p.n_classes == 2 else None])
    if p.costs is not None:
        yield from (p.costs.amounts[cell] for cell in sorted(p.costs.amounts, key=lambda c: place[[*c]].tolist()))
