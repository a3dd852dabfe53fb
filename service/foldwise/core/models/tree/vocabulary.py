"""How models made of trees read features: numbers as they are, levels by their place among the training rows'."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features.notices import UNSEEN, warn_of_imputed, warn_of_unseen
from foldwise.core.labels import MISSING, Categories
from foldwise.core.models.protocol import State
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice

# A level that a column lacks has the last code but one.
_ABSENT = -2


@dataclass(frozen=True, eq=False)
class Binding:
    """Where `features` have what a vocabulary names: each feature's line and, from its start, its levels' codes."""

    features: Features
    lines: Ints
    level_starts: Ints
    level_codes: Ints
    most_codes: int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    # Every feature in order, with its training levels, or None for a number.
    levels: dict[str, list[str] | None]
    # The features that had missing cells in training.
    incomplete: list[str]
    # Of a fresh fit: to the features that it was learnt from.
    own_binding: Binding | None = field(default=None, repr=False)

    @classmethod
    def learn(cls, sample: Sample) -> "Vocabulary":
        features, incomplete = sample.table.features, []
        levels: dict[str, list[str] | None] = dict.fromkeys(features)
        codes: list[list[int]] = []
        for name, column in features.items():
            if isinstance(column, Categories):
                is_present = np.zeros(len(column.levels) + 1, dtype=bool)
                is_present[column.codes.take(sample.rows)] = True
                codes.append(np.flatnonzero(is_present[:-1]).tolist())
                levels[name], has_missing = [column.levels[code] for code in codes[-1]], is_present[-1]
            else:
                codes.append([])
                has_missing = features.count_missing(name, sample.rows) > 0
            incomplete += [name] if has_missing else []
        return cls(levels, incomplete, _bind(features, levels, codes))

    @classmethod
    def from_state(cls, state: State) -> "Vocabulary":
        return cls(state["levels"], state["incomplete"])

    def to_state(self) -> State:
        return {"levels": self.levels, "incomplete": self.incomplete}

    def bind(self, features: Features) -> Binding:
        if self.own_binding and self.own_binding.features is features:
            return self.own_binding

        def codes_in(name: str, levels: list[str]) -> list[int]:
            column = features[name]
            assert isinstance(column, Categories)
            code_of = {level: code for code, level in enumerate(column.levels)}
            return [code_of.get(level, _ABSENT) for level in levels]

        return _bind(features, self.levels, [codes_in(name, own) if own else [] for name, own in self.levels.items()])

    def cells(self, features: Features, rows: Ints) -> Floats:
        """Features × rows: NaN where missing, and negative for a level that training lacked."""
        cells = np.empty((len(self.levels), len(rows)))
        for place, (name, levels) in enumerate(self.levels.items()):
            column = features[name]
            if isinstance(column, Categories):
                positions = column.positions_in(levels or (), UNSEEN)
                cells[place] = np.where(positions == MISSING, np.nan, positions)[column.codes[rows]]
            else:
                cells[place] = column[rows]
        return cells

    def warn_of_cells(self, features: Features, rows: Ints, used: Iterable[int], fallback: str) -> list[Notice]:
        names = list(self.levels)
        names = [names[index] for index in used]
        known = {name: levels for name in names if (levels := self.levels[name]) is not None}
        return [
            *warn_of_imputed((name for name in names if name not in self.incomplete), features, rows, fallback),
            *warn_of_unseen(known, features, rows, fallback),
        ]

    def as_importances(self, gains: Floats) -> dict[str, float]:
        return dict(zip(self.levels, (gains / gains.sum() if gains.any() else gains).tolist(), strict=True))


def _bind(features: Features, names: Iterable[str], codes: list[list[int]]) -> Binding:
    return Binding(
        features,
        lines=np.array([features.lines[name] for name in names], dtype=np.int64),
        level_starts=np.array([0, *accumulate(map(len, codes))], dtype=np.int64),
        level_codes=np.array([code for own in codes for code in own], dtype=np.int64),
        most_codes=max(
            (len(column.levels) for column in features.values() if isinstance(column, Categories)), default=0
        ),
    )
