"""Grows a tree on rank codes.

A node's rows are one stretch of several lists: as they come, and sorted by each feature that has many codes. Features
with few go through histograms. Where those hold whole counts, the larger child's is its parent's less its sibling's.
In a large table the sorted lists carry their rows' targets, since each look-up by row would miss the cache.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.bin_kernels import bin_counted, bin_pairs, bin_sorted, bin_unsorted, count_classes
from foldwise.core.models.tree.layout_kernels import (
    ABOVE,
    BELOW,
    CONSTANT,
    COUNT,
    DEPTH,
    END,
    FEATURE,
    GINI,
    HISTOGRAM,
    LEAF,
    LEFT,
    LOW_HALF,
    MISSING_LEFT,
    MSE,
    N_FLAGGED,
    NO_HISTOGRAM,
    START,
    SUMS,
    TIE,
    WEIGHT,
    Bins,
    Columns,
    Node,
    Rows,
    Spare,
)
from foldwise.core.models.tree.list_kernels import partition_by_code, partition_sorted
from foldwise.core.models.tree.split_kernels import merit, search_bins, search_list

_FLAGS = read_only("boolean")


@kernel_part
def _draw_into(features: Ints, place: int, state: int) -> int:
    """One step of a shuffle, by a 48-bit congruential generator. Returns its next state."""
    state = (state * 0x5DEECE66D + 11) & ((1 << 48) - 1)
    other = place + ((state >> 17) * (len(features) - place) >> 31)
    features[place], features[other] = features[other], features[place]
    return state


@kernel_part
def _sum_numbers(listed: Ints, rows: Rows, target: Floats, total: Floats) -> float:
    """Fills in the node's totals and each row's pull. Returns its impurity."""
    count = weight = amount = squares = 0.0
    origin = target[listed[0]]
    for place in range(len(listed)):
        row = unsigned(listed[place])
        copies, mass = (1.0, 1.0) if rows.are_single else (rows.counts[row], rows.mass[row])
        count, weight, amount = count + copies, weight + mass, amount + mass * (target[row] - origin)
    total[COUNT], total[WEIGHT], total[SUMS] = count, weight, origin + amount / weight
    mean = total[SUMS]
    for place in range(len(listed)):
        row = unsigned(listed[place])
        rows.pull[row] = pull = (1.0 if rows.are_single else rows.mass[row]) * (target[row] - mean)
        squares += pull * (target[row] - mean)
    return squares / weight


@kernel_part
def _sum_classes(listed: Ints, rows: Rows, total: Floats) -> None:
    count = weight = 0.0
    if len(rows.pairs):
        pair = 0
        for place in range(len(listed)):
            pair += rows.pairs[unsigned(listed[place])]
        count = weight = float((pair & LOW_HALF) + (pair >> 32))
        total[SUMS], total[SUMS + 1] = pair & LOW_HALF, pair >> 32
    else:
        for place in range(len(listed)):
            row = unsigned(listed[place])
            count, weight = count + rows.counts[row], weight + rows.mass[row]
            total[unsigned(SUMS + rows.classes[row])] += rows.mass[row]
    total[COUNT], total[WEIGHT] = count, weight


@kernel_part
def _impurity_of_classes(total: Floats, criterion: int) -> float:
    impurity = 0.0
    for slot in range(SUMS, len(total)):
        share = total[slot] / total[WEIGHT]
        if share > 0:
            impurity += share * (1 - share) if criterion == GINI else -share * np.log2(share)
    return impurity


@kernel_part
def _subtract(whole: Ints, part: Ints) -> None:
    for label in range(whole.shape[0]):
        for slot in range(whole.shape[1]):
            whole[label, slot] -= part[label, slot]


@kernel_part
def _find_split(
    columns: Columns,
    lists: Ints,
    carried: Floats,
    rows: Rows,
    node: Node,
    histograms: Ints,
    starts: Ints,
    by_code: Floats,
    pairs_by_code: Ints,
    bins: Bins,
    present: Ints,
    features: Ints,
    n_tried: int,
    seed: int,
    link: Ints,
) -> tuple[float, int]:
    """Records the best split in `link`, if there is any. Returns its gain, and the seed's next state."""
    best, n_left_to_try, start, end = -np.inf, n_tried, link[START], link[END]
    n_copies = int(node.total[COUNT])
    for turn in range(len(features)):
        if n_left_to_try <= 0 and link[FEATURE] != LEAF:
            break
        if n_tried < len(features):
            seed = _draw_into(features, turn, seed)
        feature = features[turn]
        flag = 1 << feature if feature < N_FLAGGED else 0
        if link[CONSTANT] & flag:
            continue
        codes, place, is_categorical = columns.codes[feature], columns.places[feature], columns.categorical[feature]
        if not columns.has_list[feature] and link[HISTOGRAM] != NO_HISTOGRAM:
            n_bins = bin_counted(histograms[link[HISTOGRAM]], starts[place], n_copies, bins.sums, bins.codes)
        elif not columns.has_list[feature] and len(rows.pairs):
            own, narrow = lists[0][start:end], columns.narrow[place]
            n_bins = bin_pairs(own, narrow, rows.pairs, n_copies, pairs_by_code, bins.sums, bins.codes)
        elif not columns.has_list[feature]:
            n_bins = bin_unsorted(lists[0][start:end], columns.narrow[place], rows, by_code, bins)
        elif is_categorical or not node.has_one_sum:
            n_bins = bin_sorted(lists[place][start:end], codes, rows, bins)
        else:
            n_bins = -1 if codes[lists[place, start]] != codes[lists[place, end - 1]] else 1
        if n_bins == 1:
            link[CONSTANT] |= flag
            continue
        n_left_to_try -= 1
        if n_bins < 0:
            listed, values = lists[place][start:end], carried[place - 1][start:end]
            gain = search_list(listed, values, codes, columns.sizes[feature], rows, node, best, link)
        else:
            gain = search_bins(bins, n_bins, is_categorical, columns.sizes[feature], present, node, best, link)
        if gain > best:
            best, link[FEATURE] = gain, feature
    return best, seed


@kernel_part
def _begin_node(link: Ints, total: Floats, start: int, end: int, depth: int, constant: int) -> None:
    link[LEFT], link[FEATURE], link[BELOW], link[ABOVE], link[MISSING_LEFT] = LEAF, LEAF, 0, 0, 0
    link[START], link[END], link[DEPTH], link[HISTOGRAM], link[CONSTANT] = start, end, depth, NO_HISTOGRAM, constant
    for column in range(len(total)):
        total[column] = 0


@kernel_part
def _describe_node(total: Floats, impurity: float, criterion: int, present: Ints) -> tuple[float, float, int]:
    """Its tie, its own merit, and the number of its sums that `present` now lists."""
    n_present, own_merit = 0, 0.0
    for slot in range(SUMS, len(total)):
        if criterion == MSE or total[slot] > 0:
            present[n_present] = slot
            n_present += 1
            own_merit += merit(total[slot], total[WEIGHT], criterion)
    return TIE * total[WEIGHT] * (impurity if criterion == MSE else 1.0), own_merit, n_present


@kernel(
    f"({read_only('int32', 2)}, {read_only('uint8', 2)}, {read_only('int64')}, {_FLAGS}, {_FLAGS},"
    f" {read_only('int64')}, {read_only('uint16', 2)}, {read_only('int64')}, int32[:, :, ::1], int32[:, ::1],"
    f" float64[:, ::1], {read_only('float64')}, {read_only('float64')}, float64[::1], {read_only('int32')},"
    f" {read_only('int64')}, {read_only('float64')}, boolean, boolean, int64, int64, int64, int64, int64, int64,"
    " int64[:, ::1], float64[:, ::1], float64[::1])"
)
def grow(
    codes: Ints,
    narrow: NDArray[np.uint8],
    sizes: Ints,
    categorical: Flags,
    has_list: Flags,
    places: Ints,
    slots: NDArray[np.uint16],
    starts: Ints,
    histograms: Ints,
    lists: Ints,
    carried: Floats,
    counts: Floats,
    mass: Floats,
    pull: Floats,
    classes: Ints,
    pairs: Ints,
    target: Floats,
    are_single: bool,
    are_whole: bool,
    criterion: int,
    max_depth: int,
    max_leaves: int,
    min_leaf: int,
    n_tried: int,
    seed: int,
    links: Ints,
    totals: Floats,
    impurities: Floats,
) -> tuple[int, list[int]]:
    """Fills the last three arguments, node by node. Returns their number, and the pool.

    `histograms` is room for those of the nodes that wait to be split; a node that finds none does without.
    `carried` has a line for each sorted list, which may be empty: see `search_list`.
    `are_whole` says that each mass is its count, so that sums of classes are exact and can be subtracted.
    A node tries `n_tried` features that can split it, drawn by `seed`; if that is all of them, in their order.
    """
    columns = Columns(codes, narrow, sizes, categorical, has_list, places)
    rows = Rows(counts, mass, pull, classes, pairs, are_single)
    n_rows, width, n_classes = lists.shape[1] - 1, totals.shape[1], totals.shape[1] - SUMS
    has_one_sum = criterion == MSE or (criterion == GINI and n_classes == 2)
    most_codes = most_bins = 1
    for feature in range(len(sizes)):
        most_codes = max(most_codes, sizes[feature] + 1)
        if categorical[feature] or not (has_list[feature] and has_one_sum):
            most_bins = max(most_bins, min(sizes[feature] + 1, n_rows) + 1)
    room = np.zeros((3, most_bins), np.int64)
    bins = Bins(np.zeros((most_bins, width)), room[0], room[1], np.zeros(most_bins), np.zeros(width), room[2])
    by_code, flags = np.zeros((256, width)), np.zeros(most_codes, np.bool_)
    marks, bits = np.zeros(codes.shape[1], np.bool_), np.zeros(codes.shape[1] // 8 + 1, np.uint8)
    spare = Spare(np.zeros(n_rows, np.int32), np.zeros(carried.shape[1]), np.zeros(n_rows, np.bool_), marks, bits)
    pairs_by_code = np.zeros(256, np.int64)
    present, features, unused = np.zeros(n_classes, np.int64), np.arange(len(sizes)), np.arange(len(histograms))
    n_unused = len(unused)
    pool = [0 for _ in range(0)]
    splittable = [(0.0, 0) for _ in range(0)]

    _begin_node(links[0], totals[0], 0, n_rows, 0, 0)
    if n_unused:
        n_unused -= 1
        links[0, HISTOGRAM] = n_unused
        count_classes(lists[0][:n_rows], slots, rows, histograms[n_unused])
    if criterion != MSE:
        _sum_classes(lists[0][:n_rows], rows, totals[0])
    n_nodes, n_examined = 1, 0
    while True:
        for index in range(n_examined, n_nodes):
            link, total = links[index], totals[index]
            if criterion == MSE:
                impurities[index] = _sum_numbers(lists[0][link[START] : link[END]], rows, target, total)
            else:
                impurities[index] = _impurity_of_classes(total, criterion)
            gain = 0.0
            if impurities[index] > 0 and link[DEPTH] < max_depth and total[COUNT] >= 2 * min_leaf:
                tie, own_merit, n_present = _describe_node(total, impurities[index], criterion, present)
                centre = 0.0 if criterion == MSE else total[SUMS] / total[WEIGHT]
                node = Node(total, criterion, min_leaf, tie, has_one_sum, centre, own_merit)
                own = present[:n_present]
                gain, seed = _find_split(
                    columns,
                    lists,
                    carried,
                    rows,
                    node,
                    histograms,
                    starts,
                    by_code,
                    pairs_by_code,
                    bins,
                    own,
                    features,
                    n_tried,
                    seed,
                    link,
                )
            if link[FEATURE] != LEAF:
                if categorical[link[FEATURE]]:
                    for place in range(link[ABOVE]):
                        pool.append(bins.chosen[place])
                    link[BELOW], link[ABOVE] = len(pool) - link[ABOVE], len(pool)
                # Under a limit on leaves the best split goes first; else the latest, whose rows are at hand.
                heapq.heappush(splittable, (-gain if max_leaves < n_rows else -float(index), index))
            elif link[HISTOGRAM] != NO_HISTOGRAM:
                unused[n_unused] = link[HISTOGRAM]
                n_unused += 1
        n_examined = n_nodes
        if len(splittable) == 0 or (n_nodes + 1) // 2 >= max_leaves:
            return n_nodes, pool

        parent = heapq.heappop(splittable)[1]
        link = links[parent]
        start, end, feature, is_last = link[START], link[END], link[FEATURE], link[DEPTH] + 1 >= max_depth
        listed_codes = range(link[BELOW], link[ABOVE] if categorical[feature] else 0)
        for place in listed_codes:
            flags[pool[place]] = True
        flags[sizes[feature]] = link[MISSING_LEFT] == 1
        highest_left = -1 if categorical[feature] else link[BELOW]
        if has_list[feature]:
            middle = start + partition_by_code(lists[0][start:end], codes[feature], flags, highest_left, spare)
        else:
            middle = start + partition_by_code(lists[0][start:end], narrow[places[feature]], flags, highest_left, spare)
        for place in listed_codes:
            flags[pool[place]] = False
        flags[sizes[feature]] = False
        if len(lists) > 1 and not is_last and end - start > 2:
            partition_sorted(lists, carried, start, middle, end, spare)

        link[LEFT] = n_nodes
        _begin_node(links[n_nodes], totals[n_nodes], start, middle, link[DEPTH] + 1, link[CONSTANT])
        _begin_node(links[n_nodes + 1], totals[n_nodes + 1], middle, end, link[DEPTH] + 1, link[CONSTANT])
        smaller, larger = (n_nodes, n_nodes + 1) if middle - start <= end - middle else (n_nodes + 1, n_nodes)
        fewer = lists[0][links[smaller, START] : links[smaller, END]]
        if criterion != MSE:
            _sum_classes(fewer, rows, totals[smaller])
            if are_whole:
                for column in range(width):
                    totals[larger, column] = totals[parent, column] - totals[smaller, column]
            else:
                _sum_classes(lists[0][links[larger, START] : links[larger, END]], rows, totals[larger])
        if link[HISTOGRAM] != NO_HISTOGRAM and n_unused and not is_last:
            n_unused -= 1
            links[smaller, HISTOGRAM], links[larger, HISTOGRAM] = unused[n_unused], link[HISTOGRAM]
            count_classes(fewer, slots, rows, histograms[unused[n_unused]])
            _subtract(histograms[link[HISTOGRAM]], histograms[unused[n_unused]])
        elif link[HISTOGRAM] != NO_HISTOGRAM:
            unused[n_unused] = link[HISTOGRAM]
            n_unused += 1
        n_nodes += 2
