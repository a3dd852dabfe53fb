"""The decision tree as a model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features.notices import UNSEEN, warn_of_imputed, warn_of_unseen
from foldwise.core.labels import MISSING, Categories
from foldwise.core.models.protocol import Explanation, Model, Shape, Spec, State
from foldwise.core.models.specs import ChoiceByTask
from foldwise.core.models.tree import kernels
from foldwise.core.models.tree.growth import grow_tree
from foldwise.core.models.tree.nodes import Nodes
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features, count_missing
from foldwise.errors import Notice

CRITERION = ChoiceByTask("criterion", {"classification": ("gini", "entropy"), "regression": ("mse",)})
HEAVIER_SIDE = "At each split they went with the heavier side."


@dataclass(eq=False)
class Tree(Model):
    kind = "tree"

    nodes: Nodes
    # Every feature in order, with its training levels, or None for a number.
    levels: dict[str, list[str] | None]
    # The features that had missing cells in training.
    incomplete: list[str]
    is_classifier: bool

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return CRITERION.task_of(spec)

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        return CRITERION.settle(spec, shape.task)

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        features = sample.table.features
        incomplete = [name for name, column in features.items() if count_missing(column, sample.rows)]
        return cls(*grow_tree(sample, spec), incomplete, is_classifier=sample.table.n_classes > 0)

    def predict(self, features: Features, rows: Ints) -> Floats:
        nodes, names = self.nodes, list(self.levels)
        used = self._used_features()
        cells = np.empty((len(used), len(rows)))
        for place, index in enumerate(used):
            column = features[names[index]]
            if isinstance(column, Categories):
                positions = column.positions_in(self.levels[names[index]] or (), UNSEEN)
                cells[place] = np.where(positions == MISSING, np.nan, positions)[column.codes[rows]]
            else:
                cells[place] = column[rows]
        leaves = np.empty(len(rows), dtype=np.int64)
        kernels.find_leaves(
            cells,
            nodes.left,
            np.searchsorted(used, nodes.feature),
            nodes.threshold,
            nodes.missing_left,
            nodes.category_starts,
            nodes.categories,
            leaves,
        )
        return nodes.value[leaves] if self.is_classifier else nodes.value[leaves, 0]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        names = list(self.levels)
        used = [names[index] for index in self._used_features()]
        known = {name: levels for name in used if (levels := self.levels[name]) is not None}
        return [
            *warn_of_imputed((name for name in used if name not in self.incomplete), features, rows, HEAVIER_SIDE),
            *warn_of_unseen(known, features, rows, HEAVIER_SIDE),
        ]

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        gains = self.nodes.gains_by_feature(len(self.levels))
        shares = gains / gains.sum() if gains.any() else gains
        return Explanation(importances=dict(zip(self.levels, shares.tolist(), strict=True)))

    def to_state(self) -> State:
        return {
            "nodes": vars(self.nodes),
            "levels": self.levels,
            "incomplete": self.incomplete,
            "is_classifier": self.is_classifier,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Nodes(**state["nodes"]), state["levels"], state["incomplete"], state["is_classifier"])

    def _used_features(self) -> Ints:
        return np.unique(self.nodes.feature[self.nodes.left != kernels.LEAF])
