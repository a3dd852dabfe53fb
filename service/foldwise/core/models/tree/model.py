"""The decision tree as a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.lazy import cached_property
from foldwise.core.models.protocol import Explanation, Model, Shape, Size, Spec, State
from foldwise.core.models.specs import ChoiceByTask
from foldwise.core.models.tree.growth import Grower, OwnRows
from foldwise.core.models.tree.nodes import Nodes
from foldwise.core.models.tree.vocabulary import Vocabulary
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice

CRITERION = ChoiceByTask("criterion", {"classification": ("gini", "entropy"), "regression": ("mse",)})
HEAVIER_SIDE = "At each split they went with the heavier side."
READABLE_LEAVES = 32


@dataclass(eq=False)
class _Deepest:
    """A fresh tree that others are cut from. Rows go down it once for them all."""

    nodes: Nodes
    own_rows: OwnRows
    _last_walk: tuple[Features, Ints, Ints] | None = None

    @cached_property
    def _own_leaves(self) -> Ints:
        return self.own_rows.leaves().take(self.own_rows.sample.rows)

    def grew_on(self, features: Features, rows: Ints) -> bool:
        return rows is self.own_rows.sample.rows and features is self.own_rows.sample.table.features

    def leaves_of(self, vocabulary: Vocabulary, features: Features, rows: Ints) -> Ints:
        if self.grew_on(features, rows):
            return self._own_leaves
        if not self._last_walk or self._last_walk[0] is not features or self._last_walk[1] is not rows:
            self._last_walk = features, rows, self.nodes.leaves_of(vocabulary.bind(features), rows)
        return self._last_walk[2]


@dataclass(eq=False)
class Tree(Model):
    kind = "tree"

    nodes: Nodes
    vocabulary: Vocabulary
    is_classifier: bool
    # Of a fresh fit that is not pruned: the tree whose top levels it is.
    deepest: _Deepest | None = None

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return CRITERION.task_of(spec)

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        return CRITERION.settle(spec, shape.task)

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        return next(cls.fit_many(sample, [spec]))

    @classmethod
    def fit_many(cls, sample: Sample, specs: Sequence[Spec]) -> Iterator[Self]:
        """Specs that differ only in depth and pruning are all read off the deepest of their trees."""

        def family(spec: Spec) -> tuple[object, ...]:
            # Under a limit on leaves, the depth also decides which splits get them.
            depth = spec["max_leaf_nodes"] and spec["max_depth"]
            return spec["criterion"], spec["min_samples_leaf"], spec["max_leaf_nodes"], depth

        grower, grown = Grower(sample), {}
        for spec in specs:
            if (key := family(spec)) not in grown:
                depth = max(other["max_depth"] or len(sample) for other in specs if family(other) == key)
                grown[key] = _Deepest(*grower.grow(sample, {**spec, "max_depth": depth}))
            nodes = grown[key].nodes.cut(spec["max_depth"], spec["ccp_alpha"])
            yield cls(nodes, grower.vocabulary, sample.table.n_classes > 0, None if spec["ccp_alpha"] else grown[key])

    def predict(self, features: Features, rows: Ints) -> Floats:
        if self.deepest:
            by_node = self.nodes.value.take(self.deepest.nodes.ends_in(self.nodes), axis=0)
            values = by_node.take(self.deepest.leaves_of(self.vocabulary, features, rows), axis=0)
        else:
            values = self.nodes.predict(self.vocabulary.bind(features), rows)
        return values if self.is_classifier else values[:, 0]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        if self.deepest and self.deepest.grew_on(features, rows):
            return []
        return self.vocabulary.warn_of_cells(features, rows, self.nodes.used_features(), HEAVIER_SIDE)

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        gains = self.nodes.gains_by_feature(len(self.vocabulary.levels))
        return Explanation(importances=self.vocabulary.as_importances(gains))

    def count_parameters(self, sample: Sample, spec: Spec) -> float:
        return self.nodes.n_parameters

    def size(self, sample: Sample, spec: Spec) -> Size:
        """A bit a node gives the shape. A split then names its feature, and its cut or a side for each level."""
        nodes, n_features = self.nodes, len(self.vocabulary.levels)
        splits = np.bincount(nodes.feature[nodes.feature >= 0], minlength=n_features)
        bits = float(len(nodes))
        for index, (name, levels) in enumerate(self.vocabulary.levels.items()):
            if splits[index]:
                n_cuts = np.count_nonzero(np.bincount(sample.table.rank_codes.codes[index, sample.rows])) - 1
                cut_bits = n_cuts if levels is not None else np.log2(n_cuts) + (name in self.vocabulary.incomplete)
                bits += float(splits[index] * (np.log2(n_features) + cut_bits))
        return Size(nodes.n_parameters, bits, choices=nodes.n_leaves - 1, is_readable=nodes.n_leaves <= READABLE_LEAVES)

    def to_state(self) -> State:
        return {"nodes": self.nodes.arrays(), **self.vocabulary.to_state(), "is_classifier": self.is_classifier}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Nodes(**state["nodes"]), Vocabulary.from_state(state), state["is_classifier"])
