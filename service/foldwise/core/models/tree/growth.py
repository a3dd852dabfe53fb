"""From a Sample to nodes: feeds the kernel, and turns its codes back into the data's own values."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import Categories
from foldwise.core.models.protocol import Spec
from foldwise.core.models.tree import kernels
from foldwise.core.models.tree.kernels import ABOVE, BELOW, COUNT, FEATURE, LEAF, LEFT, SUMS, WEIGHT
from foldwise.core.models.tree.nodes import Nodes, gather_ranges
from foldwise.core.resampling.sample import Sample

CRITERIA = {"gini": kernels.GINI, "entropy": kernels.ENTROPY, "mse": kernels.MSE}


@dataclass(frozen=True, eq=False)
class _Grown:
    links: Ints
    totals: Floats
    impurities: Floats
    pool: Ints


def grow_tree(sample: Sample, spec: Spec) -> tuple[Nodes, dict[str, list[str] | None]]:
    """The nodes, and each feature's levels in the sample (None for a number), which their codes index."""
    ranks = sample.table.rank_codes
    codes = ranks.codes.take(sample.rows, axis=1)
    grown = _run_kernel(sample, codes, spec)
    links, totals = grown.links, grown.totals
    split_feature = np.where(links[:, LEFT] == LEAF, LEAF, links[:, FEATURE])
    is_categorical = np.array([*(values is None for values in ranks.values), False])[split_feature]
    starts, positions = gather_ranges(links[:, BELOW], (links[:, ABOVE] - links[:, BELOW]) * is_categorical)
    categories = grown.pool[positions]
    owners = np.repeat(np.arange(len(links)), np.diff(starts))

    threshold = np.full(len(links), np.nan)
    levels: dict[str, list[str] | None] = {}
    for index, (name, column) in enumerate(sample.table.features.items()):
        if isinstance(column, Categories):
            present = np.flatnonzero(np.bincount(codes[index])[: len(column.levels)])
            levels[name] = [column.levels[code] for code in present]
            own = split_feature[owners] == index
            categories[own] = np.searchsorted(present, categories[own])
        else:
            levels[name] = None
            own, values = split_feature == index, ranks.values[index]
            assert values is not None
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
    return (nodes.pruned(spec["ccp_alpha"]) if spec["ccp_alpha"] else nodes).level_by_level(), levels


def _run_kernel(sample: Sample, codes: Ints, spec: Spec) -> _Grown:
    n_rows, n_classes, ranks = len(sample), sample.table.n_classes, sample.table.rank_codes
    max_depth = min(spec["max_depth"] or n_rows, n_rows)
    max_leaves = min(spec["max_leaf_nodes"] or n_rows, n_rows)
    capacity = 2 * min(max_leaves, 2 ** min(max_depth, 40))
    links = np.zeros((capacity, kernels.N_LINKS), dtype=np.int64)
    totals, impurities = np.zeros((capacity, SUMS + max(n_classes, 1))), np.zeros(capacity)
    n_nodes, pool = kernels.grow(
        codes,
        ranks.sizes,
        np.array([values is None for values in ranks.values], dtype=bool),
        np.column_stack([sample.counts, sample.mass, sample.mass]),
        (SUMS + (sample.class_codes if n_classes else np.zeros(n_rows))).astype(np.int32),
        np.empty(0) if n_classes else sample.numbers,
        CRITERIA[spec["criterion"]],
        max_depth,
        max_leaves,
        spec["min_samples_leaf"],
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
