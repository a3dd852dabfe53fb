"""A tree's splits by name, and each leaf's path as a condition that a person can read."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import inf, isinf

from foldwise.core import labels
from foldwise.core.models.tree.layout_kernels import LEAF
from foldwise.core.models.tree.model import Tree
from foldwise.wording import quote_all


@dataclass(frozen=True)
class Split:
    """Left go the numbers up to `threshold`, or the listed `categories`. With neither, all that is not missing."""

    feature: str
    threshold: float | None
    categories: list[str] | None
    missing_left: bool


def read_splits(tree: Tree) -> Iterator[Split | None]:
    """Node by node; None for a leaf."""
    names, nodes = list(tree.vocabulary.levels), tree.nodes
    for node in range(len(nodes)):
        if nodes.left[node] == LEAF:
            yield None
            continue
        name, missing_left = names[nodes.feature[node]], bool(nodes.missing_left[node])
        if (levels := tree.vocabulary.levels[name]) is not None:
            yield Split(name, None, [levels[code] for code in nodes.categories_of(node)], missing_left)
        else:
            threshold = float(nodes.threshold[node])
            yield Split(name, None if isinf(threshold) else threshold, None, missing_left)


@dataclass(frozen=True)
class _Allowed:
    """What a path still allows of one feature."""

    above: float = -inf
    at_most: float = inf
    only: frozenset[str] | None = None
    none_of: frozenset[str] = frozenset()
    missing: bool = True

    def narrowed(self, split: Split, left: bool) -> "_Allowed":
        allowed = replace(self, missing=self.missing and split.missing_left == left)
        if split.categories is not None:
            listed = frozenset(split.categories)
            if left:
                return replace(allowed, only=listed)
            return replace(allowed, only=self.only and self.only - listed, none_of=self.none_of | listed)
        threshold = inf if split.threshold is None else split.threshold
        if left:
            return replace(allowed, at_most=min(self.at_most, threshold))
        return replace(allowed, above=max(self.above, threshold))

    def phrase(self, name: str, spell: Callable[[float], str]) -> str:
        if self.above == inf or self.only == frozenset():
            return f"{name} is missing"
        if self.only is not None:
            known = f"{name} is one of {quote_all(sorted(self.only), 50)}"
        elif self.none_of:
            known = f"{name} is none of {quote_all(sorted(self.none_of), 50)}"
        elif self.above > -inf and self.at_most < inf:
            known = f"{spell(self.above)} < {name} <= {spell(self.at_most)}"
        elif self.above > -inf:
            known = f"{name} > {spell(self.above)}"
        elif self.at_most < inf:
            known = f"{name} <= {spell(self.at_most)}"
        else:
            return f"{name} is not missing"
        return f"{known} (or missing)" if self.missing else known


def _spell_time(seconds: float) -> str:
    try:
        return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat()
    except OverflowError:
        return labels.spell(seconds)


def read_rules(tree: Tree, dates: Container[str] = ()) -> Iterator[tuple[int, list[str]]]:
    """Each leaf, from the top down, with one condition for each feature on its path."""
    paths: dict[int, dict[str, tuple[_Allowed, str]]] = {0: {}}
    for node, split in enumerate(read_splits(tree)):
        path = paths.pop(node)
        if split is None:
            yield node, [phrase for _, phrase in path.values()]
            continue
        name = split.feature
        before = path[name][0] if name in path else _Allowed(missing=name in tree.vocabulary.incomplete)
        for side, left in enumerate((True, False)):
            allowed = before.narrowed(split, left)
            phrase = allowed.phrase(name, _spell_time if name in dates else labels.spell)
            paths[int(tree.nodes.left[node]) + side] = {**path, name: (allowed, phrase)}
