"""Grows a tree on rank codes.

A node's rows are one stretch of several lists: as they come, and sorted by each feature that has many codes. Features
with few go through histograms. Where those hold whole counts, the larger child's is its parent's less its sibling's.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned
from foldwise.core.models.tree.bin_kernels import bin_counted, bin_sorted, bin_unsorted, count_classes
from foldwise.core.models.tree.layout_kernels import (
    ABOVE,
    BELOW,
    COUNT,
    DEPTH,
    END,
    FEATURE,
    GINI,
    HISTOGRAM,
    LEAF,
    LEFT,
    MISSING_LEFT,
    MSE,
    NO_HISTOGRAM,
    START,
    SUMS,
    TIE,
    WEIGHT,
    Bins,
    Columns,
    Node,
    Rows,
)
from foldwise.core.models.tree.split_kernels import merit, search_bins, search_list


@kernel(f"void({read_only('int32', 2)}, {read_only('boolean')}, int32[:, ::1])")
def keep_rows(of_table: Ints, is_kept: Flags, lists: Ints) -> None:
    """Each list has room for one more than its rows."""
    for index in range(len(of_table)):
        listed, kept, n_kept = of_table[index], lists[index], unsigned(0)
        for place in range(len(listed)):
            kept[n_kept] = listed[place]
            n_kept += unsigned(is_kept[unsigned(listed[place])])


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
        count, weight = count + rows.counts[row], weight + rows.mass[row]
        amount += rows.mass[row] * (target[row] - origin)
    total[COUNT], total[WEIGHT], total[SUMS] = count, weight, origin + amount / weight
    mean = total[SUMS]
    for place in range(len(listed)):
        row = unsigned(listed[place])
        rows.pull[row] = pull = rows.mass[row] * (target[row] - mean)
        squares += pull * (target[row] - mean)
    return squares / weight


@kernel_part
def _sum_classes(listed: Ints, rows: Rows, total: Floats) -> None:
    count = weight = first = 0.0
    if rows.are_single and len(total) == SUMS + 2:
        for place in range(len(listed)):
            first += rows.pull[unsigned(listed[place])]
        count = weight = float(len(listed))
        total[SUMS], total[SUMS + 1] = first, weight - first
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
def _partition_by_code(listed: Ints, codes: Ints, by_code: Flags, highest_left: int, marks: Flags, spare: Ints) -> int:
    """Moves the left rows to the front, keeping the order on each side, and marks them. Returns their number.

    Left go the codes up to the highest, and those with a flag.
    """
    n_left = unsigned(0)
    for place in range(len(listed)):
        row = unsigned(listed[place])
        marks[row] = goes_left = (codes[row] <= highest_left) | by_code[unsigned(codes[row])]
        # Written to both, since a branch here could not be foreseen.
        listed[n_left] = spare[unsigned(place) - n_left] = row
        n_left += unsigned(goes_left)
    _copy(spare, listed[np.int64(n_left) :])
    return int(np.int64(n_left))


@kernel_part
def _partition_by_marks(listed: Ints, marks: Flags, spare: Ints) -> None:
    n_left = unsigned(0)
    for place in range(len(listed)):
        row = listed[place]
        listed[n_left] = spare[unsigned(place) - n_left] = row
        n_left += unsigned(marks[unsigned(row)])
    _copy(spare, listed[np.int64(n_left) :])


@kernel_part
def _copy(source: Ints, target: Ints) -> None:
    for place in range(len(target)):
        target[place] = source[place]


@kernel_part
def _subtract(whole: Ints, part: Ints) -> None:
    for label in range(whole.shape[0]):
        for slot in range(whole.shape[1]):
            whole[label, slot] -= part[label, slot]


@kernel_part
def _find_split(
    columns: Columns,
    lists: Ints,
    rows: Rows,
    node: Node,
    histograms: Ints,
    starts: Ints,
    by_code: Floats,
    bins: Bins,
    present: Ints,
    features: Ints,
    n_tried: int,
    seed: int,
    link: Ints,
) -> tuple[float, int]:
    """Records the best split in `link`, if there is any. Returns its gain, and the seed's next state."""
    best, n_left_to_try, start, end = -np.inf, n_tried, link[START], link[END]
    for turn in range(len(features)):
        if n_left_to_try <= 0 and link[FEATURE] != LEAF:
            break
        if n_tried < len(features):
            seed = _draw_into(features, turn, seed)
        feature = features[turn]
        codes, place, is_categorical = columns.codes[feature], columns.places[feature], columns.categorical[feature]
        if not columns.has_list[feature] and link[HISTOGRAM] != NO_HISTOGRAM:
            n_copies = int(node.total[COUNT])
            n_bins = bin_counted(histograms[link[HISTOGRAM]], starts[place], n_copies, bins.sums, bins.codes)
        elif not columns.has_list[feature]:
            n_bins = bin_unsorted(lists[0][start:end], codes, rows, by_code, bins)
        elif is_categorical or not node.has_one_sum:
            n_bins = bin_sorted(lists[place][start:end], codes, rows, bins)
        else:
            n_bins = -1 if codes[lists[place, start]] != codes[lists[place, end - 1]] else 1
        if n_bins == 1:
            continue
        n_left_to_try -= 1
        if n_bins < 0:
            gain = search_list(lists[place][start:end], codes, columns.sizes[feature], rows, node, best, link)
        else:
            gain = search_bins(bins, n_bins, is_categorical, columns.sizes[feature], present, node, best, link)
        if gain > best:
            best, link[FEATURE] = gain, feature
    return best, seed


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
    f"({read_only('int32', 2)}, {read_only('int64')}, {read_only('boolean')}, {read_only('boolean')},"
    f" {read_only('int64')}, {read_only('uint16', 2)}, {read_only('int64')}, int32[:, :, ::1], int32[:, ::1],"
    f" {read_only('float64')}, {read_only('float64')}, float64[::1], {read_only('int64')}, {read_only('float64')},"
    " boolean, boolean, int64, int64, int64, int64, int64, int64, int64[:, ::1], float64[:, ::1], float64[::1])"
)
def grow(
    codes: Ints,
    sizes: Ints,
    categorical: Flags,
    has_list: Flags,
    places: Ints,
    slots: NDArray[np.uint16],
    starts: Ints,
    histograms: Ints,
    lists: Ints,
    counts: Floats,
    mass: Floats,
    pull: Floats,
    classes: Ints,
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
    """Fills the last three arguments, which are zeros, node by node. Returns their number, and the pool.

    `histograms` is room for those of the nodes that wait to be split; a node that finds none does without.
    `are_whole` says that each mass is its count, so that sums of classes are exact and can be subtracted.
    A node tries `n_tried` features that can split it, drawn by `seed`; if that is all of them, in their order.
    """
    columns, rows = Columns(codes, sizes, categorical, has_list, places), Rows(counts, mass, pull, classes, are_single)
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
    marks, spare = np.zeros(codes.shape[1], np.bool_), np.empty(n_rows, np.int32)
    present, features, unused = np.zeros(n_classes, np.int64), np.arange(len(sizes)), np.arange(len(histograms))
    n_unused = len(unused)
    pool = [0 for _ in range(0)]
    splittable = [(0.0, 0) for _ in range(0)]

    links[0, END], links[0, HISTOGRAM] = n_rows, NO_HISTOGRAM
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
            link[LEFT] = link[FEATURE] = LEAF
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
                    columns, lists, rows, node, histograms, starts, by_code, bins, own, features, n_tried, seed, link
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
        middle = start + _partition_by_code(lists[0][start:end], codes[feature], flags, highest_left, marks, spare)
        for place in listed_codes:
            flags[pool[place]] = False
        flags[sizes[feature]] = False
        for index in range(1, 1 if is_last else len(lists)):
            _partition_by_marks(lists[index][start:end], marks, spare)

        link[LEFT], left, right = n_nodes, links[n_nodes], links[n_nodes + 1]
        left[START], left[END], right[START], right[END] = start, middle, middle, end
        left[DEPTH] = right[DEPTH] = link[DEPTH] + 1
        left[HISTOGRAM] = right[HISTOGRAM] = NO_HISTOGRAM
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
