"""A random forest: the mean of trees, each grown on a bootstrap sample with a random choice of features a split."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.models.protocol import Explanation, Model, Shape, Size, Spec, State
from foldwise.core.models.tree.growth import Grower
from foldwise.core.models.tree.model import CRITERION, HEAVIER_SIDE
from foldwise.core.models.tree.nodes import Nodes
from foldwise.core.models.tree.vocabulary import Vocabulary
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import count

NO_LIKELIHOOD = "An ensemble's size says little about its flexibility. Compare ensembles by cross-validation."


@dataclass(eq=False)
class Forest(Model):
    kind = "random_forest"

    trees: list[Nodes]
    vocabulary: Vocabulary
    is_classifier: bool

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return CRITERION.task_of(spec)

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        n_features, asked = len(shape.levels), spec["max_features"]
        if asked is None:
            asked = max(math.isqrt(n_features) if shape.n_classes else n_features // 3, 1)
        elif asked > n_features or (asked > 1 and asked != int(asked)):
            message = (
                f"`max_features` is {asked:g}, and the model has {count(n_features, 'feature')}. Give a whole number "
                "up to that, or a share below 1."
            )
            raise InvalidInputError("invalid_model", message, "model.max_features")
        return {**CRITERION.settle(spec, shape.task), "max_features": asked}

    @classmethod
    def effort(cls, spec: Spec) -> float:
        return float(spec["trees"])

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        asked, random = spec["max_features"], sample.seed.stream("forest")
        n_tried = int(asked) if asked >= 1 else max(int(asked * len(sample.table.features) + 1e-9), 1)
        grower, trees = Grower(sample), []
        for drawn in islice(_bootstrap_counts(sample, random), spec["trees"]):
            nodes, _ = grower.grow(sample.with_counts(drawn), spec, n_tried, int(random.integers(2**31)))
            trees.append(nodes.cut(None, spec["ccp_alpha"]))
        return cls(trees, grower.vocabulary, sample.table.n_classes > 0)

    def predict(self, features: Features, rows: Ints) -> Floats:
        binding = self.vocabulary.bind(features)
        # Summed about the first tree's, which keeps the digits of large, close numbers, and certainty exact.
        first = self.trees[0].predict(binding, rows)
        mean = first + sum(tree.predict(binding, rows) - first for tree in self.trees[1:]) / len(self.trees)
        return np.clip(mean, 0, 1) if self.is_classifier else mean[:, 0]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        return self.vocabulary.warn_of_cells(features, rows, self._used_features(), HEAVIER_SIDE)

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        gains = np.sum([tree.gains_by_feature(len(self.vocabulary.levels)) for tree in self.trees], axis=0)
        return Explanation(importances=self.vocabulary.as_importances(gains))

    def size(self, sample: Sample, spec: Spec) -> Size:
        return Size(sum(tree.n_parameters for tree in self.trees), no_likelihood=NO_LIKELIHOOD, is_readable=False)

    def to_state(self) -> State:
        trees = [vars(tree) for tree in self.trees]
        # One array a field, not one a field and tree: an archive is slow to open by the thousand.
        return {
            "nodes": {name: np.concatenate([tree[name] for tree in trees]) for name in trees[0]},
            "ends": {name: np.cumsum([len(tree[name]) for tree in trees]) for name in trees[0]},
            **self.vocabulary.to_state(),
            "is_classifier": self.is_classifier,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        parts = {name: np.split(joined, state["ends"][name][:-1]) for name, joined in state["nodes"].items()}
        trees = [Nodes(**dict(zip(parts, arrays, strict=True))) for arrays in zip(*parts.values(), strict=True)]
        return cls(trees, Vocabulary.from_state(state), state["is_classifier"])

    def _used_features(self) -> list[int]:
        return sorted({feature for tree in self.trees for feature in tree.used_features()})


def _bootstrap_counts(sample: Sample, random: np.random.Generator) -> Iterator[Ints]:
    """Both ways have one distribution. The first also draws just what a table with a row for each copy would."""
    copies = np.repeat(np.arange(len(sample)), sample.counts) if sample.has_few_copies else None
    while True:
        if copies is None:
            yield random.multinomial(sample.size, sample.counts / sample.size)
        else:
            yield np.bincount(copies[random.integers(len(copies), size=len(copies))], minlength=len(sample))
