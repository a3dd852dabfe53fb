"""Warnings about cells that a model has to make do with."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.labels import Categories
from foldwise.core.table import Features
from foldwise.errors import Notice
from foldwise.wording import count, join_some, quote, quote_all

UNSEEN = -2


def warn_of_unseen(known: Mapping[str, Sequence[str]], features: Features, rows: Ints, fallback: str) -> list[Notice]:
    findings = []
    for name, levels in known.items():
        column = features[name]
        assert isinstance(column, Categories)
        if set(levels).issuperset(column.levels):
            continue
        codes = column.codes[rows]
        unseen = np.flatnonzero(column.positions_in(levels, UNSEEN)[codes] == UNSEEN)
        if len(unseen):
            values = quote_all((column.levels[code] for code in np.unique(codes[unseen])), 3)
            findings.append(
                f"{quote(name)} has {values} in {count(len(unseen), 'row')}, first in row {rows[unseen[0]]}"
            )
    if not findings:
        return []
    message = f"Some categories were not in the training rows: {join_some(findings)}. {fallback}"
    return [Notice("unseen_category", f"{message} Check their spelling, or train on rows that have them.")]


def warn_of_imputed(names: Iterable[str], features: Features, rows: Ints, fallback: str) -> list[Notice]:
    missing = {name: features.count_missing(name, rows) for name in names if name in features.incomplete}
    findings = [f"{count(number, 'cell')} of {quote(name)}" for name, number in missing.items() if number]
    if not findings:
        return []
    message = f"Some cells are missing: {join_some(findings)}. {fallback}"
    return [Notice("values_imputed", f"{message} If a missing cell means something, fill it in yourself.")]
