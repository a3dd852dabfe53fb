"""How models made of trees read features: numbers as they are, levels by their place among the training rows'."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features.notices import UNSEEN, warn_of_imputed, warn_of_unseen
from foldwise.core.labels import MISSING, Categories
from foldwise.core.models.protocol import State
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features, count_missing
from foldwise.errors import Notice


@dataclass(frozen=True, eq=False)
class Vocabulary:
    # Every feature in order, with its training levels, or None for a number.
    levels: dict[str, list[str] | None]
    # The features that had missing cells in training.
    incomplete: list[str]

    @classmethod
    def learn(cls, sample: Sample) -> "Vocabulary":
        features = sample.table.features
        levels = {
            name: [column.levels[code] for code in codes_present(column, sample.rows)]
            if isinstance(column, Categories)
            else None
            for name, column in features.items()
        }
        return cls(levels, [name for name, column in features.items() if count_missing(column, sample.rows)])

    @classmethod
    def from_state(cls, state: State) -> "Vocabulary":
        return cls(state["levels"], state["incomplete"])

    def to_state(self) -> State:
        return {"levels": self.levels, "incomplete": self.incomplete}

    def cells(self, features: Features, rows: Ints, used: Sequence[int]) -> Floats:
        """The used features × rows: NaN where missing, and negative for a level that training lacked."""
        names, cells = list(self.levels), np.empty((len(used), len(rows)))
        for place, index in enumerate(used):
            column = features[names[index]]
            if isinstance(column, Categories):
                positions = column.positions_in(self.levels[names[index]] or (), UNSEEN)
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


def codes_present(column: Categories, rows: Ints) -> Ints:
    return np.flatnonzero(np.bincount(column.codes[rows] + 1, minlength=1)[1:])
