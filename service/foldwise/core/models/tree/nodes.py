"""A grown tree, as arrays over its nodes."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from foldwise.core.arrays import ROUNDING, Flags, Floats, Ints, as_ints
from foldwise.core.models.tree.layout_kernels import LEAF
from foldwise.core.models.tree.route_kernels import MOST_CODES, route_rows
from foldwise.core.models.tree.vocabulary import Binding
from foldwise.core.models.tree.walk_kernels import find_leaves, order_by_level

# Rows go side by side down a tree of at least so many nodes, unless they are too few to pay for laying those out.
FEWEST_ROUTED, MOST_NODES_A_ROW = 2000, 4


@dataclass(frozen=True, eq=False)
class Splits:
    """What it takes to predict. A node's children come after it, and the right one directly after the left.

    A number goes left when it is at most `threshold`. A categorical split has a NaN threshold and sends
    left `categories[category_starts[node]:category_starts[node + 1]]`, which ascend. `value` is nodes × classes of
    shares, or nodes × 1 of means.
    """

    left: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    categories: Ints
    value: Floats

    def __len__(self) -> int:
        return len(self.left)

    def arrays(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @staticmethod
    def of(arrays: dict[str, Any]) -> "Splits":
        """From these arrays and perhaps more."""
        return Splits(**{field.name: arrays[field.name] for field in fields(Splits)})

    def pack(self) -> dict[str, Any]:
        """Of nodes that are numbered level by level: what a prediction reads and the rest does not imply."""
        is_split = self.left != LEAF
        return {
            "feature": _narrowed(self.feature + 1),
            "threshold": self.threshold[is_split],
            "missing_left": self.missing_left[is_split],
            "n_categories": _narrowed(np.diff(self.category_starts)[is_split]),
            "categories": _narrowed(self.categories),
            "value": self.value.compress(~is_split, axis=0),
        }

    @staticmethod
    def unpack(packed: dict[str, Any]) -> "Splits":
        """Only the leaves get their values back."""
        feature = as_ints(packed["feature"]) - 1
        splits, leaves = np.flatnonzero(feature != LEAF), np.flatnonzero(feature == LEAF)

        def spread(name: str, nodes: Ints) -> Any:
            values = np.zeros((len(feature), *packed[name].shape[1:]), dtype=packed[name].dtype)
            values[nodes] = packed[name]
            return values

        return Splits(
            left=number_by_level(feature != LEAF),
            feature=feature,
            threshold=spread("threshold", splits),
            missing_left=spread("missing_left", splits),
            category_starts=np.append(0, spread("n_categories", splits).cumsum(dtype=np.int64)),
            categories=as_ints(packed["categories"]),
            value=spread("value", leaves),
        )

    def used_features(self) -> list[int]:
        return list_features(self.feature + 1)

    def predict(self, binding: Binding, rows: Ints) -> Floats:
        """Each row's leaf's value."""
        return self.value.take(self.leaves_of(binding, rows), axis=0)

    def leaves_of(self, binding: Binding, rows: Ints) -> Ints:
        leaves = np.empty(len(rows), dtype=np.int64)
        columns = binding.features.cells, binding.lines, binding.level_starts, binding.level_codes
        nodes: tuple[Any, ...] = (self.left, self.feature, self.threshold, self.missing_left)
        nodes += (self.category_starts, self.categories, leaves)
        if binding.most_codes <= MOST_CODES and FEWEST_ROUTED <= len(self) <= MOST_NODES_A_ROW * len(rows):
            route_rows(*columns, as_ints(rows), *nodes)
        else:
            find_leaves(*columns, np.zeros(binding.most_codes + 2, dtype=bool), as_ints(rows), *nodes)
        return leaves


@dataclass(frozen=True, eq=False)
class Nodes(Splits):
    """With what growing knew of each node. `share` is of the root's weight."""

    n_rows: Ints
    share: Floats
    impurity: Floats

    @property
    def n_leaves(self) -> int:
        return (len(self) + 1) // 2

    @property
    def n_parameters(self) -> int:
        """One a split, and a leaf's mean or all but one of its shares."""
        return self.n_leaves - 1 + self.n_leaves * max(int(np.count_nonzero(self.value[0])) - 1, 1)

    def ends_in(self, top: "Nodes") -> Ints:
        """For each node, the last on the way to it that this tree's top levels have."""
        ends, parents, done = np.arange(len(self)), np.flatnonzero(self.left != LEAF).repeat(2), len(top)
        while done < len(self):
            # Node n's parent is `parents[n - 1]`, and those of one level are all in the level before.
            level_end = 1 + int(parents.searchsorted(done))
            ends[done:level_end], done = ends[parents[done - 1 : level_end - 1]], level_end
        return ends

    def categories_of(self, node: int) -> Ints:
        return self.categories[self.category_starts[node] : self.category_starts[node + 1]]

    def cut(self, max_depth: int | None, alpha: float) -> "Nodes":
        """Of nodes that are numbered level by level."""
        nodes = self._top(max_depth) if max_depth else self
        return nodes._pruned(alpha) if alpha else nodes

    def _top(self, max_depth: int) -> "Nodes":
        splits_up_to, n_inner, n_kept = (self.left != LEAF).cumsum(), 0, 1
        for _ in range(max_depth):
            if n_inner == len(self):
                break
            n_inner, n_kept = n_kept, 1 + 2 * int(splits_up_to[n_kept - 1])
        kept: dict[str, Any] = {name: values[:n_kept] for name, values in self.arrays().items()}
        kept["left"], kept["feature"] = kept["left"].copy(), kept["feature"].copy()
        kept["left"][n_inner:] = kept["feature"][n_inner:] = LEAF
        n_listed = self.category_starts[n_inner]
        kept["category_starts"] = np.minimum(self.category_starts[: n_kept + 1], n_listed)
        kept["categories"] = self.categories[:n_listed]
        return Nodes(**kept)

    def _pruned(self, alpha: float) -> "Nodes":
        """The smallest subtree with the least total leaf impurity + alpha × leaves."""
        left, cost = self.left.tolist(), (self.share * self.impurity + alpha).tolist()
        for node in reversed(range(len(left))):
            if left[node] != LEAF:
                below = cost[left[node]] + cost[left[node] + 1]
                if cost[node] <= below * (1 + ROUNDING):
                    left[node] = LEAF
                else:
                    cost[node] = below
        pruned = np.array(left, dtype=np.int64)
        kept = list_by_level(pruned)
        splits = pruned[kept] != LEAF
        starts, positions = gather_ranges(self.category_starts[kept], np.diff(self.category_starts)[kept] * splits)
        return Nodes(
            left=number_by_level(splits),
            feature=np.where(splits, self.feature[kept], LEAF),
            threshold=self.threshold[kept],
            missing_left=self.missing_left[kept],
            category_starts=starts,
            categories=self.categories[positions],
            n_rows=self.n_rows[kept],
            share=self.share[kept],
            impurity=self.impurity[kept],
            value=self.value[kept],
        )

    def gains_by_feature(self, n_features: int) -> Floats:
        splits = np.flatnonzero(self.left != LEAF)
        risk = self.share * self.impurity
        gains = risk[splits] - risk[self.left[splits]] - risk[self.left[splits] + 1]
        return np.asarray(np.bincount(self.feature[splits], np.maximum(gains, 0), n_features), dtype=np.float64)


def list_features(packed: Ints) -> list[int]:
    """The distinct ones, from a packed tree's `feature`, which counts from 1 after the leaves' 0."""
    return np.flatnonzero(np.bincount(packed)[1:]).tolist()


def list_by_level(left: Ints) -> Ints:
    """The nodes that the root reaches, from the top down."""
    nodes = np.empty(len(left), dtype=np.int64)
    return nodes[: order_by_level(as_ints(left), nodes)]


def number_by_level(is_split: Flags) -> Ints:
    """Each node's left child, where nodes are numbered level by level."""
    return np.where(is_split, 2 * is_split.cumsum() - 1, LEAF)


def _narrowed(values: Ints) -> Ints:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


def gather_ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Lays ranges end to end: where each now starts (and the last ends), and the old position of each entry."""
    new_starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=new_starts[1:])
    return new_starts, np.arange(new_starts[-1]) + (starts - new_starts[:-1]).repeat(lengths)
