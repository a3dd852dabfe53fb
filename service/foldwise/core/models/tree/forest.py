"""A random forest: the mean of trees, each grown on a bootstrap sample with a random choice of features a split."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.lazy import cached_property
from foldwise.core.models.protocol import Explanation, Model, Shape, Size, Spec, State, Votes
from foldwise.core.models.tree.growth import Grower
from foldwise.core.models.tree.layout_kernels import LEAF
from foldwise.core.models.tree.model import CRITERION, HEAVIER_SIDE
from foldwise.core.models.tree.nodes import Splits, list_features
from foldwise.core.models.tree.vocabulary import Binding, Vocabulary
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import InvalidInputError, Notice
from foldwise.wording import count

NO_LIKELIHOOD = "An ensemble's size says little about its flexibility. Compare ensembles by cross-validation."
# A node takes about as much memory as the leaves of so many rows.
MOST_ROWS_A_NODE = 20


# It is packed on its way between tasks and to the store, and unpacked only to predict.
_Tree = Splits | dict[str, Any]


class _Member(NamedTuple):
    """A tree, and what only growing knows of it."""

    tree: _Tree
    gains: Floats
    n_parameters: int
    # The leaf of each of the table's rows, or 0 if it did not grow on that. None if this would outweigh the tree.
    # Beside a packed tree it is of the sample's rows, and counts the leaves alone.
    own_leaves: Ints | None


@dataclass(eq=False)
class Forest(Model):
    kind = "random_forest"

    held: list[_Tree]
    vocabulary: Vocabulary
    is_classifier: bool
    # Of a fresh fit.
    sample: Sample | None = None
    members: Sequence[_Member] = ()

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
        return cls.fit_part(sample, spec, range(spec["trees"]))

    @classmethod
    def count_members(cls, spec: Spec) -> int:
        return int(spec["trees"])

    @classmethod
    def fit_part(cls, sample: Sample, spec: Spec, numbers: range) -> Self:
        grower = Grower(sample)
        return cls._of(_grow_trees(grower, sample, spec, numbers), grower.vocabulary, sample)

    def pack_members(self) -> list[_Member]:
        """With the leaves of all their own rows, which spares the tasks that join them."""
        assert self.sample is not None
        binding, packed = self.vocabulary.bind(self.sample.table.features), []
        for member, tree in zip(self.members, self.trees, strict=True):
            leaves = member.own_leaves
            if leaves is not None:
                places = ((tree.left == LEAF).cumsum() - 1).astype(leaves.dtype)
                leaves = places.take(_leaves_of(tree, leaves, binding, self.sample.rows))
            packed.append(member._replace(tree=tree.pack(), own_leaves=leaves))
        return packed

    @classmethod
    def join(cls, sample: Sample, members: Iterable[_Member]) -> Self:
        return cls._of(members, Vocabulary.learn(sample), sample)

    @classmethod
    def _of(cls, members: Iterable[_Member], vocabulary: Vocabulary, sample: Sample) -> Self:
        listed = list(members)
        return cls([member.tree for member in listed], vocabulary, sample.table.n_classes > 0, sample, listed)

    @cached_property
    def trees(self) -> list[Splits]:
        return [tree if isinstance(tree, Splits) else Splits.unpack(tree) for tree in self.held]

    def predict(self, features: Features, rows: Ints) -> Floats:
        return self.votes(features, rows).mean()

    def votes(self, features: Features, rows: Ints) -> Votes:
        binding = self.vocabulary.bind(features)
        if self.sample and features is self.sample.table.features:
            by_tree = (_predict_own(member, binding, rows, self.sample.rows) for member in self.members)
        else:
            by_tree = (tree.predict(binding, rows) for tree in self.trees)
        excess = np.zeros_like(first := next(by_tree))
        for values in by_tree:
            excess += np.subtract(values, first, out=values)
        outputs = slice(None) if self.is_classifier else 0
        return Votes(first[:, outputs], excess[:, outputs], len(self.held))

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        return self.vocabulary.warn_of_cells(features, rows, self._used_features, HEAVIER_SIDE)

    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        gains = np.sum([member.gains for member in self.members], axis=0)
        return Explanation(importances=self.vocabulary.as_importances(gains))

    def size(self, sample: Sample, spec: Spec) -> Size:
        return Size(sum(each.n_parameters for each in self.members), no_likelihood=NO_LIKELIHOOD, is_readable=False)

    def to_state(self) -> State:
        trees = list(map(_packed, self.held))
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
        stored = [dict(zip(parts, arrays, strict=True)) for arrays in zip(*parts.values(), strict=True)]
        # Format 2 stored every field of every node.
        trees: list[_Tree] = [Splits.of(tree) if "left" in tree else tree for tree in stored]
        return cls(trees, Vocabulary.from_state(state), state["is_classifier"])

    @cached_property
    def _used_features(self) -> list[int]:
        by_tree = (
            each.used_features() if isinstance(each, Splits) else list_features(each["feature"]) for each in self.held
        )
        return sorted(set().union(*by_tree))


def _packed(tree: _Tree) -> dict[str, Any]:
    return tree.pack() if isinstance(tree, Splits) else tree


def _grow_trees(grower: Grower, sample: Sample, spec: Spec, numbers: range) -> Iterator[_Member]:
    """Each tree is the same whichever others are grown with it: the draws of those before it are made and dropped."""
    asked, random, n_features = spec["max_features"], sample.seed.stream("forest"), len(sample.table.features)
    n_tried = int(asked) if asked >= 1 else max(int(asked * n_features + 1e-9), 1)
    # Both ways to draw have one distribution. The first also draws just what a table with a row for each copy would.
    copies = np.repeat(np.arange(len(sample)), sample.counts) if sample.has_few_copies else None
    for number in range(numbers.stop):
        if copies is not None:
            drawn = random.integers(len(copies), size=len(copies))
        else:
            drawn = random.multinomial(sample.size, sample.counts / sample.size)
        seed = int(random.integers(2**31))
        if number < numbers.start:
            continue
        if copies is not None:
            drawn = np.bincount(drawn if len(copies) == len(sample) else copies[drawn], minlength=len(sample))
        grown, own_rows = grower.grow(sample.with_counts(drawn), spec, n_tried, seed)
        nodes, leaves = grown.cut(None, spec["ccp_alpha"]), None
        if nodes is grown and sample.table.n_rows <= MOST_ROWS_A_NODE * len(nodes):
            leaves = own_rows.leaves()
        yield _Member(Splits.of(nodes.arrays()), nodes.gains_by_feature(n_features), nodes.n_parameters, leaves)


def _predict_own(member: _Member, binding: Binding, rows: Ints, own_rows: Ints) -> Floats:
    """For rows of the table that it grew on."""
    tree, known = member.tree, member.own_leaves
    if isinstance(tree, Splits):
        return tree.value.take(_leaves_of(tree, known, binding, rows), axis=0)
    if known is not None and rows is own_rows:
        return np.asarray(tree["value"].take(known, axis=0))
    return Splits.unpack(tree).predict(binding, rows)


def _leaves_of(tree: Splits, known: Ints | None, binding: Binding, rows: Ints) -> Ints:
    """Only the rows that the tree did not grow on have to go down it."""
    if known is None:
        return tree.leaves_of(binding, rows)
    unknown = np.flatnonzero((leaves := known.take(rows)) == 0)
    leaves[unknown] = tree.leaves_of(binding, rows.take(unknown))
    return leaves
