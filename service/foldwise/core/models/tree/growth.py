"""From a Sample to nodes: feeds the kernel, and turns its codes back into the data's own values."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import Categories
from foldwise.core.models.protocol import Spec
from foldwise.core.models.tree import kernels
from foldwise.core.models.tree.kernels import ABOVE, BELOW, COUNT, FEATURE, LEAF, LEFT, SUMS, WEIGHT
from foldwise.core.models.tree.nodes import Nodes, gather_ranges
from foldwise.core.models.tree.vocabulary import codes_present
from foldwise.core.resampling.sample import Sample

CRITERIA = {"gini": kernels.GINI, "entropy": kernels.ENTROPY, "mse": kernels.MSE}


@dataclass(frozen=True, eq=False)
class _Grown:
    links: Ints
    totals: Floats
    impurities: Floats
    pool: Ints


class Grower:
    """Grows trees on a sample or on parts of it. Their levels are numbered as in the whole sample's vocabulary."""

    def __init__(self, whole: Sample, spec: Spec) -> None:
        self._spec, self._ranks = spec, whole.table.rank_codes
        self._present = {
            index: codes_present(column, whole.rows)
            for index, column in enumerate(whole.table.features.values())
            if isinstance(column, Categories)
        }

    def grow(self, sample: Sample, n_tried: int | None = None, seed: int = 0) -> Nodes:
        """Each split is the best among `n_tried` features drawn at random; by default, among all."""
        grown = self._run_kernel(sample, n_tried or len(self._ranks.sizes), seed)
        links, totals = grown.links, grown.totals
        split_feature = np.where(links[:, LEFT] == LEAF, LEAF, links[:, FEATURE])
        is_categorical = np.isin(split_feature, list(self._present))
        starts, positions = gather_ranges(links[:, BELOW], (links[:, ABOVE] - links[:, BELOW]) * is_categorical)
        categories = grown.pool[positions]
        owners = np.repeat(np.arange(len(links)), np.diff(starts))

        threshold = np.full(len(links), np.nan)
        for index in np.unique(split_feature[split_feature != LEAF]).tolist():
            if (values := self._ranks.values[index]) is None:
                own = split_feature[owners] == index
                categories[own] = np.searchsorted(self._present[index], categories[own])
            else:
                own = split_feature == index
                threshold[own] = _between(values, links[own, BELOW], links[own, ABOVE])

        nodes = Nodes(
            left=links[:, LEFT],
            feature=split_feature,
            threshold=threshold,
            missing_left=links[:, kernels.MISSING_LEFT] == 1,
            category_starts=starts,
            categories=categories[np.lexsort((categories, owners))],
            n_rows=totals[:, COUNT].astype(np.int64),
            share=totals[:, WEIGHT] / totals[0, WEIGHT],
            impurity=grown.impurities,
            value=totals[:, SUMS:] / (totals[:, WEIGHT, None] if sample.table.n_classes else 1),
        )
        return nodes.cut(None, self._spec["ccp_alpha"])

    def _run_kernel(self, sample: Sample, n_tried: int, seed: int) -> _Grown:
        n_rows, n_classes, ranks, spec = len(sample), sample.table.n_classes, self._ranks, self._spec
        max_depth = min(spec["max_depth"] or n_rows, n_rows)
        max_leaves = min(spec["max_leaf_nodes"] or n_rows, n_rows)
        capacity = 2 * min(max_leaves, 2 ** min(max_depth, 40))
        links = np.zeros((capacity, kernels.N_LINKS), dtype=np.int64)
        totals, impurities = np.zeros((capacity, SUMS + max(n_classes, 1))), np.zeros(capacity)
        n_nodes, pool = kernels.grow(
            ranks.codes.take(sample.rows, axis=1),
            ranks.sizes,
            np.array([values is None for values in ranks.values], dtype=bool),
            np.column_stack([sample.counts, sample.mass, sample.mass]),
            (SUMS + (sample.class_codes if n_classes else np.zeros(n_rows))).astype(np.int32),
            np.empty(0) if n_classes else sample.numbers,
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
        return _Grown(links[:n_nodes], totals[:n_nodes], impurities[:n_nodes], np.array(pool, dtype=np.int64))


def _between(values: Floats, below: Ints, above: Ints) -> Floats:
    """Halfway between two values of the node's own rows; infinite where only missing cells lie above."""
    low, high = values[below], values[np.minimum(above, len(values) - 1)]
    middle = low / 2 + high / 2
    # Between neighbouring doubles the middle rounds to one of them, and must not be the higher.
    return np.where(above == len(values), np.inf, np.where((low <= middle) & (middle < high), middle, low))
