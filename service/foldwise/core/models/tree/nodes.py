"""A grown tree, as arrays over its nodes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import ROUNDING, Flags, Floats, Ints, as_ints
from foldwise.core.models.tree.layout_kernels import LEAF
from foldwise.core.models.tree.vocabulary import Binding
from foldwise.core.models.tree.walk_kernels import find_ends, find_leaves, list_by_level


@dataclass(frozen=True, eq=False)
class Nodes:
    """A node's children come after it, and the right one directly after the left.

    A number goes left when it is at most `threshold`. A categorical split has a NaN threshold and sends
    left `categories[category_starts[node]:category_starts[node + 1]]`. `value` is nodes × classes of
    shares, or nodes × 1 of means. `share` is of the root's weight.
    """

    left: Ints
    feature: Ints
    threshold: Floats
    missing_left: Flags
    category_starts: Ints
    categories: Ints
    n_rows: Ints
    share: Floats
    impurity: Floats
    value: Floats

    def __len__(self) -> int:
        return len(self.left)

    @property
    def n_leaves(self) -> int:
        return (len(self) + 1) // 2

    @property
    def n_parameters(self) -> int:
        """One a split, and a leaf's mean or all but one of its shares."""
        return self.n_leaves - 1 + self.n_leaves * max(int(np.count_nonzero(self.value[0])) - 1, 1)

    def used_features(self) -> list[int]:
        return np.flatnonzero(np.bincount(self.feature[self.left != LEAF])).tolist()

    def predict(self, binding: Binding, rows: Ints) -> Floats:
        """Each row's leaf's value."""
        return self.value.take(self.leaves_of(binding, rows), axis=0)

    def leaves_of(self, binding: Binding, rows: Ints) -> Ints:
        leaves, by_code = np.empty(len(rows), dtype=np.int64), np.zeros(binding.most_codes + 2, dtype=bool)
        find_leaves(
            binding.features.cells,
            binding.lines,
            binding.level_starts,
            binding.level_codes,
            by_code,
            as_ints(rows),
            self.left,
            self.feature,
            self.threshold,
            self.missing_left,
            self.category_starts,
            self.categories,
            leaves,
        )
        return leaves

    def ends_in(self, top: "Nodes") -> Ints:
        """For each node, the last on the way to it that this tree's top levels have."""
        ends = np.arange(len(self))
        find_ends(self.left, len(top), ends)
        return ends

    def categories_of(self, node: int) -> Ints:
        return self.categories[self.category_starts[node] : self.category_starts[node + 1]]

    def cut(self, max_depth: int | None, alpha: float) -> "Nodes":
        """Of nodes that are numbered level by level."""
        nodes = self._top(max_depth) if max_depth else self
        if not alpha:
            return nodes
        pruned = nodes._pruned(alpha)
        return pruned.take(pruned.by_level())

    def _top(self, max_depth: int) -> "Nodes":
        splits_up_to, n_inner, n_kept = (self.left != LEAF).cumsum(), 0, 1
        for _ in range(max_depth):
            if n_inner == len(self):
                break
            n_inner, n_kept = n_kept, 1 + 2 * int(splits_up_to[n_kept - 1])
        kept: dict[str, Any] = {name: values[:n_kept] for name, values in vars(self).items()}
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
        return replace(self, left=np.array(left, dtype=np.int64))

    def by_level(self) -> Ints:
        """The nodes that the root reaches, from the top down."""
        kept = np.empty(len(self), dtype=np.int64)
        return kept[: list_by_level(as_ints(self.left), kept)]

    def take(self, kept: Ints) -> "Nodes":
        """Of what `by_level` gives."""
        splits = self.left[kept] != LEAF
        starts, positions = gather_ranges(self.category_starts[kept], np.diff(self.category_starts)[kept] * splits)
        return Nodes(
            left=np.where(splits, 2 * np.cumsum(splits) - 1, LEAF),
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


def gather_ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Lays ranges end to end: where each now starts (and the last ends), and the old position of each entry."""
    new_starts = np.zeros(len(lengths) + 1, dtype=np.int64)
    lengths.cumsum(out=new_starts[1:])
    return new_starts, np.arange(new_starts[-1]) + (starts - new_starts[:-1]).repeat(lengths)
