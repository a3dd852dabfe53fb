"""From a Sample to nodes: feeds the kernel, and turns its codes back into the data's own values."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import Categories
from foldwise.core.models.protocol import Spec
from foldwise.core.models.tree import layout_kernels as layout
from foldwise.core.models.tree.grow_kernels import grow
from foldwise.core.models.tree.layout_kernels import ABOVE, BELOW, COUNT, END, FEATURE, LEAF, LEFT, START, SUMS, WEIGHT
from foldwise.core.models.tree.list_kernels import keep_rows
from foldwise.core.models.tree.nodes import Nodes, gather_ranges, list_by_level, number_by_level
from foldwise.core.models.tree.vocabulary import Vocabulary
from foldwise.core.rank_codes import RankCodes
from foldwise.core.resampling.sample import Sample
from foldwise.core.sorting import order_of

CRITERIA = {"gini": layout.GINI, "entropy": layout.ENTROPY, "mse": layout.MSE}
# Clearing and subtracting a longer histogram would cost small nodes more than it saves large ones.
LONGEST_HISTOGRAM, MOST_HISTOGRAMS = 32_768, 128
MOST_COUNTED = np.iinfo(np.int32).max
# From about this many rows, their targets no longer fit in the cache.
FEWEST_CARRIED = 200_000


@dataclass(frozen=True, eq=False)
class _Grown:
    """Its nodes are listed level by level."""

    links: Ints
    totals: Floats
    impurities: Floats
    pool: Ints
    # The sample's rows, leaf by leaf.
    listed: Ints


@dataclass(frozen=True, eq=False)
class OwnRows:
    """Where growing left a sample's rows, which spares them the way down."""

    sample: Sample
    _grown: _Grown

    def leaves(self) -> Ints:
        """By row of the table, with 0 for one that is not the sample's."""
        links, listed = self._grown.links, self._grown.listed
        leaf_of = np.zeros(self.sample.table.n_rows, dtype=np.min_scalar_type(len(links)))
        (leaves,) = (links[:, LEFT] == LEAF).nonzero()
        leaves = leaves[order_of(links[leaves, START])]
        leaf_of[listed] = leaves.astype(leaf_of.dtype).repeat(links[leaves, END] - links[leaves, START])
        return leaf_of


class Grower:
    """Grows trees on a sample or on parts of it. Their levels are numbered as in the whole sample's vocabulary."""

    def __init__(self, whole: Sample) -> None:
        self._ranks, self.vocabulary = whole.table.rank_codes, Vocabulary.learn(whole)
        self._binding = self.vocabulary.bind(whole.table.features)
        target = whole.table.target
        self._classes = (target.codes if isinstance(target, Categories) else np.empty(0)).astype(np.int32)

    def grow(self, sample: Sample, spec: Spec, n_tried: int | None = None, seed: int = 0) -> tuple[Nodes, OwnRows]:
        """Unpruned. Each split is the best among `n_tried` features drawn at random; by default, among all."""
        grown = self._run_kernel(sample, spec, n_tried or len(self._ranks.sizes), seed)
        links, totals, binding = grown.links, grown.totals, self._binding
        split_feature = np.where(links[:, LEFT] == LEAF, LEAF, links[:, FEATURE])
        ranks, is_split = self._ranks, split_feature != LEAF
        is_categorical = ranks.categorical[split_feature] & is_split if len(links) > 1 else is_split
        lengths = (links[:, ABOVE] - links[:, BELOW]) * is_categorical
        starts, positions = gather_ranges(links[:, BELOW], lengths)
        # Each as its node, or its feature, and then its code, so that one search and one sort do for all.
        owners = np.arange(len(links)).repeat(lengths)
        features = split_feature[owners]
        known = np.arange(len(ranks.sizes)).repeat(np.diff(binding.level_starts)) << 32 | binding.level_codes
        categories = known.searchsorted(features << 32 | grown.pool[positions]) - binding.level_starts[features]
        threshold, (numeric,) = np.full(len(links), np.nan), (is_split & ~is_categorical).nonzero()
        threshold[numeric] = _between(ranks, split_feature[numeric], links[numeric, BELOW], links[numeric, ABOVE])
        nodes = Nodes(
            left=number_by_level(is_split),
            feature=split_feature,
            threshold=threshold,
            missing_left=links[:, layout.MISSING_LEFT] == 1,
            category_starts=starts,
            categories=np.sort(owners << 32 | categories) & 0xFFFFFFFF,
            n_rows=totals[:, COUNT].astype(np.int64),
            share=totals[:, WEIGHT] / totals[0, WEIGHT],
            impurity=grown.impurities,
            value=totals[:, SUMS:] / (totals[:, WEIGHT, None] if sample.table.n_classes else 1),
        )
        return nodes, OwnRows(sample, grown)

    def _run_kernel(self, sample: Sample, spec: Spec, n_tried: int, seed: int) -> _Grown:
        n_rows, table, ranks, target = len(sample), sample.table, self._ranks, sample.table.target
        max_depth = min(spec["max_depth"] or n_rows, n_rows)
        max_leaves = min(spec["max_leaf_nodes"] or n_rows, n_rows)
        capacity = 2 * min(max_leaves, 2 ** min(max_depth, 40))
        links = np.empty((capacity, layout.N_LINKS), dtype=np.int64)
        totals, impurities = np.empty((capacity, SUMS + max(table.n_classes, 1))), np.empty(capacity)
        counts = mass = np.zeros(table.n_rows)
        counts[sample.rows] = 1.0 if sample.is_plain else sample.counts
        if sample.is_weighted:
            mass = np.zeros(table.n_rows)
            mass[sample.rows] = sample.mass
        lists = np.empty((1 + len(ranks.lists), n_rows + 1), dtype=np.int32)
        lists[0, :-1] = sample.rows
        keep_rows(ranks.lists, np.packbits(counts > 0, bitorder="little"), np.empty(table.n_rows, bool), lists[1:])
        has_copies = table.n_classes > 0 and not sample.is_weighted and sample.size <= MOST_COUNTED
        # A forest's node tries too few features for one pass over them all to pay, or for all its lists to carry.
        tries_all = n_tried == len(ranks.sizes)
        is_counted = has_copies and tries_all and 0 < table.n_classes * int(ranks.slot_starts[-1]) <= LONGEST_HISTOGRAM
        if isinstance(target, Categories):
            pull, numbers = mass * (self._classes == 0), np.empty(0)
        else:
            pull, numbers = np.empty(table.n_rows), np.ascontiguousarray(target)
        has_pairs = has_copies and table.n_classes == 2
        pairs = counts.astype(np.int64) << 32 * self._classes if has_pairs else np.empty(0, dtype=np.int64)
        has_one_sum = not table.n_classes or (table.n_classes == 2 and spec["criterion"] == "gini")
        carries = tries_all and has_one_sum and sample.is_plain and n_rows >= FEWEST_CARRIED
        carried = np.empty((len(ranks.lists), n_rows * carries))
        for listed, values in zip(lists[1:], carried, strict=True):
            (pull if table.n_classes else numbers).take(listed[: len(values)], out=values, mode="clip")
        n_nodes, pool = grow(
            ranks.codes,
            ranks.narrow,
            ranks.sizes,
            ranks.categorical,
            ranks.has_list,
            ranks.places,
            ranks.slots if is_counted else np.empty((0, 0), dtype=np.uint16),
            ranks.slot_starts,
            np.empty((MOST_HISTOGRAMS * is_counted, table.n_classes, ranks.slot_starts[-1]), dtype=np.int32),
            lists,
            carried,
            counts,
            mass,
            pull,
            self._classes,
            pairs,
            numbers,
            sample.is_plain,
            not sample.is_weighted,
            CRITERIA[spec["criterion"]],
            max_depth,
            max_leaves,
            spec["min_samples_leaf"],
            n_tried,
            seed,
            links,
            totals,
            impurities,
        )
        order, pool_codes = list_by_level(links[:n_nodes, LEFT]), np.array(pool, dtype=np.int64)
        return _Grown(
            links.take(order, axis=0), totals.take(order, axis=0), impurities[order], pool_codes, lists[0, :-1].copy()
        )


def _between(ranks: RankCodes, features: Ints, below: Ints, above: Ints) -> Floats:
    """Halfway between two values of the node's own rows; infinite where only missing cells lie above."""
    starts, sizes = ranks.value_starts[features], ranks.sizes[features]
    low, high = ranks.values[starts + below], ranks.values[starts + np.minimum(above, sizes - 1)]
    middle = low / 2 + high / 2
    # Between neighbouring doubles the middle rounds to one of them, and must not be the higher.
    return np.where(above == sizes, np.inf, np.where((low <= middle) & (middle < high), middle, low))
