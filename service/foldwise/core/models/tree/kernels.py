"""Grows and walks a tree on rank codes.

At a node, each feature's rows are gathered into bins, one a distinct code, in ascending order: through a
histogram where the feature has few codes, and along a presorted list of the rows where it has many.
Both add the same numbers in the same order, so the choice between them changes no bit.
A missing cell has its feature's highest code. A bin is [count, weight, one sum a class]; for a numeric
target the one sum is of weight × (target - the node's mean).
"""

import heapq

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only

GINI, ENTROPY, MSE = range(3)
# Columns of `links`. The right child follows the left. A numeric split lies between the codes BELOW
# and ABOVE; a categorical one sends left the codes from BELOW up to ABOVE in the pool.
LEFT, FEATURE, BELOW, ABOVE, MISSING_LEFT, START, END, DEPTH = range(8)
N_LINKS = 8
# Columns of `totals`, and the first two of a bin.
COUNT, WEIGHT, SUMS = range(3)
LEAF = -1

BY_VALUE, BY_SHARE, BY_SUBSET = range(3)
EXHAUSTIVE_LEVELS = 8
HISTOGRAM_CODES = 256
# Gains closer than this share of the node's size are tied, and the first stands.
TIE = 1e-12


@kernel_part
def _presort(codes: Ints, sizes: Ints) -> tuple[Ints, Ints]:
    """Lists of the rows: as they come, then by each feature that has many codes. And each feature's list."""
    n_features, n_rows = codes.shape
    list_of = np.zeros(n_features, np.int64)
    n_lists = 1
    for feature in range(n_features):
        if sizes[feature] >= HISTOGRAM_CODES:
            list_of[feature] = n_lists
            n_lists += 1
    lists = np.empty((n_lists, n_rows), np.int32)
    for row in range(n_rows):
        lists[0, row] = row
    for feature in range(n_features):
        if list_of[feature]:
            places = np.zeros(sizes[feature] + 2, np.int32)
            for row in range(n_rows):
                places[codes[feature, row] + 1] += 1
            for code in range(1, len(places)):
                places[code] += places[code - 1]
            for row in range(n_rows):
                lists[list_of[feature], places[codes[feature, row]]] = row
                places[codes[feature, row]] += 1
    return lists, list_of


@kernel_part
def _draw_into(features: Ints, place: int, state: int) -> int:
    """One step of a shuffle, by a 48-bit congruential generator. Returns its next state."""
    state = (state * 0x5DEECE66D + 11) & ((1 << 48) - 1)
    other = place + ((state >> 17) * (len(features) - place) >> 31)
    features[place], features[other] = features[other], features[place]
    return state


@kernel_part
def _sum_node(rows: Ints, cells: Floats, slots: Ints, target: Floats, criterion: int, total: Floats) -> float:
    """Fills in the node's totals (and for numbers, its mean and each row's sum). Returns its impurity."""
    for row in rows:
        total[COUNT] += cells[row, COUNT]
        total[WEIGHT] += cells[row, WEIGHT]
        if criterion == MSE:
            total[SUMS] += cells[row, WEIGHT] * (target[row] - target[rows[0]])
        else:
            total[slots[row]] += cells[row, WEIGHT]
    impurity = 0.0
    if criterion == MSE:
        total[SUMS] = target[rows[0]] + total[SUMS] / total[WEIGHT]
        for row in rows:
            deviation = target[row] - total[SUMS]
            cells[row, SUMS] = cells[row, WEIGHT] * deviation
            impurity += cells[row, SUMS] * deviation
        return float(impurity / total[WEIGHT])
    for slot in range(SUMS, len(total)):
        share = total[slot] / total[WEIGHT]
        if share > 0:
            impurity += share * (1 - share) if criterion == GINI else -share * np.log2(share)
    return impurity


@kernel_part
def _bin_by_histogram(
    rows: Ints, codes: Ints, cells: Floats, slots: Ints, histogram: Floats, bins: Floats, bin_codes: Ints
) -> int:
    lowest, highest = HISTOGRAM_CODES, 0
    for row in rows:
        code = codes[row]
        histogram[code, COUNT] += cells[row, COUNT]
        histogram[code, WEIGHT] += cells[row, WEIGHT]
        histogram[code, slots[row]] += cells[row, SUMS]
        lowest, highest = min(lowest, code), max(highest, code)
    n_bins = 0
    for code in range(lowest, highest + 1):
        if histogram[code, COUNT] > 0:
            for column in range(histogram.shape[1]):
                bins[n_bins, column] = histogram[code, column]
                histogram[code, column] = 0
            bin_codes[n_bins] = code
            n_bins += 1
    return n_bins


@kernel_part
def _bin_sorted(rows: Ints, codes: Ints, cells: Floats, slots: Ints, bins: Floats, bin_codes: Ints) -> int:
    last = -1
    for row in rows:
        if last < 0 or codes[row] != bin_codes[last]:
            last += 1
            bin_codes[last] = codes[row]
            for column in range(bins.shape[1]):
                bins[last, column] = 0
        bins[last, COUNT] += cells[row, COUNT]
        bins[last, WEIGHT] += cells[row, WEIGHT]
        bins[last, slots[row]] += cells[row, SUMS]
    return last + 1


@kernel_part
def _merit(amount: float, weight: float, criterion: int) -> float:
    """Summed over a side's classes, this is its weighted impurity, negated, but for a constant."""
    if criterion != ENTROPY:
        return amount * amount / weight
    return float(amount * np.log2(amount / weight)) if amount > 0 else 0.0


@kernel_part
def _best_cut(
    bins: Floats, order: Ints, total: Floats, left: Floats, criterion: int, min_leaf: int, bar: float, tie: float
) -> tuple[float, int, float]:
    """The best merit above `bar` among cuts of the bins in this order, the bins before it, and their weight."""
    best_cut, best_weight = 0, 0.0
    for column in range(len(left)):
        left[column] = 0
    for cut in range(1, len(order)):
        for column in range(len(left)):
            left[column] += bins[order[cut - 1], column]
        right_weight = total[WEIGHT] - left[WEIGHT]
        if left[COUNT] < min_leaf or total[COUNT] - left[COUNT] < min_leaf or right_weight <= TIE * left[WEIGHT]:
            continue
        merit = 0.0
        for slot in range(SUMS, len(left)):
            right = -left[slot] if criterion == MSE else total[slot] - left[slot]
            merit += _merit(left[slot], left[WEIGHT], criterion) + _merit(right, right_weight, criterion)
        if merit > bar + tie:
            bar, best_cut, best_weight = merit, cut, left[WEIGHT]
    return bar, best_cut, best_weight


@kernel_part
def _list_present(total: Floats, criterion: int, present: Ints) -> int:
    """Lists the node's own classes, or the one sum of a numeric target. Returns their number."""
    n_present = 0
    for index in range(len(present)):
        if criterion == MSE or total[SUMS + index] > 0:
            present[n_present] = index
            n_present += 1
    return n_present


@kernel_part
def _plan_search(
    is_categorical: bool, has_missing: bool, n_bins: int, n_present: int, min_leaf: int
) -> tuple[int, int]:
    """How to order the bins, and how many such orders to try.

    One order by share is sure to hold the best subset of categories, unless there are more than two classes
    or the leaf size forbids its best cut. Then every subset is tried if they are few, else each class's order.
    """
    if not is_categorical:
        return BY_VALUE, 2 if has_missing else 1
    if n_bins <= EXHAUSTIVE_LEVELS and (n_present > 2 or min_leaf > 1):
        return BY_SUBSET, (1 << (n_bins - 1)) - 1
    return BY_SHARE, n_present if n_present > 2 else 1


@kernel_part
def _order_bins(bins: Floats, n_bins: int, search: int, turn: int, present: Ints, order: Ints) -> None:
    if search == BY_SUBSET:
        first, last = 0, n_bins - 1
        for index in range(n_bins):
            if (turn + 1) >> index & 1:
                order[first] = index
                first += 1
            else:
                order[last] = index
                last -= 1
    elif search == BY_SHARE:
        shares = np.empty(n_bins)
        for index in range(n_bins):
            shares[index] = bins[index, SUMS + present[turn]] / bins[index, WEIGHT]
        ascending = np.argsort(shares, kind="mergesort")
        for index in range(n_bins):
            order[index] = ascending[index]
    else:
        # Missing cells go last, then first.
        for index in range(n_bins):
            order[index] = index - turn if index >= turn else n_bins - 1


@kernel_part
def _record_categories(
    side: Ints, bin_codes: Ints, missing_code: int, link: Ints, pool: list[int], pool_start: int
) -> None:
    while len(pool) > pool_start:
        pool.pop()
    link[MISSING_LEFT] = 0
    for index in side:
        if bin_codes[index] == missing_code:
            link[MISSING_LEFT] = 1
        else:
            pool.append(bin_codes[index])
    link[BELOW], link[ABOVE] = pool_start, len(pool)


@kernel_part
def _partition(lists: Ints, start: int, end: int, goes_left: Flags, spare: Ints) -> int:
    """Moves the left rows to the front of the node's stretch of every list, keeping their order."""
    middle = start
    for rows in lists:
        middle, n_right = start, 0
        for place in range(start, end):
            row = rows[place]
            rows[middle] = spare[n_right] = row
            middle += goes_left[row]
            n_right += 1 - goes_left[row]
        for place in range(n_right):
            rows[middle + place] = spare[place]
    return middle


@kernel_part
def _mark_left(
    rows: Ints, codes: Ints, missing_code: int, is_categorical: bool, link: Ints, pool: list[int], marks: Flags
) -> None:
    """`marks` holds a flag a row, then a flag a code, which is left clear."""
    by_code = marks[len(codes) :]
    if is_categorical:
        for place in range(link[BELOW], link[ABOVE]):
            by_code[pool[place]] = True
    for row in rows:
        if codes[row] == missing_code:
            marks[row] = link[MISSING_LEFT] == 1
        else:
            marks[row] = by_code[codes[row]] if is_categorical else codes[row] <= link[BELOW]
    if is_categorical:
        for place in range(link[BELOW], link[ABOVE]):
            by_code[pool[place]] = False


@kernel(
    f"({read_only('int32', 2)}, {read_only('int64')}, {read_only('boolean')}, float64[:, ::1],"
    f" {read_only('int32')}, {read_only('float64')}, int64, int64, int64, int64, int64, int64,"
    " int64[:, ::1], float64[:, ::1], float64[::1])"
)
def grow(
    codes: Ints,
    sizes: Ints,
    categorical: Flags,
    cells: Floats,
    slots: Ints,
    target: Floats,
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

    `cells` is each row as a bin with one sum, and `slots` the column that its sum belongs in.
    A node tries `n_tried` features that can split it, drawn by `seed`; if that is all of them, in their order.
    """
    n_features, n_rows = codes.shape
    lists, list_of = _presort(codes, sizes)
    most_codes = 1
    for size in sizes:
        most_codes = max(most_codes, size + 1)
    width = totals.shape[1]
    histogram, left = np.zeros((HISTOGRAM_CODES, width)), np.zeros(width)
    bins = np.empty((min(most_codes, n_rows), width))
    bin_codes, order = np.empty(len(bins), np.int64), np.empty(len(bins), np.int64)
    marks, spare = np.zeros(n_rows + most_codes, np.bool_), np.empty(n_rows, np.int32)
    present = np.empty(width - SUMS, np.int64)
    features = np.arange(n_features)
    pool = [0 for _ in range(0)]
    splittable = [(0.0, 0) for _ in range(0)]

    links[0, END] = n_rows
    n_nodes, n_examined = 1, 0
    while True:
        for node in range(n_examined, n_nodes):
            link, total = links[node], totals[node]
            link[LEFT] = link[FEATURE] = LEAF
            start, end = link[START], link[END]
            impurities[node] = _sum_node(lists[0, start:end], cells, slots, target, criterion, total)
            if impurities[node] <= 0 or link[DEPTH] >= max_depth or total[COUNT] < 2 * min_leaf:
                continue
            tie = TIE * total[WEIGHT] * (impurities[node] if criterion == MSE else 1.0)
            best, pool_start = -np.inf, len(pool)
            n_present = _list_present(total, criterion, present)
            n_left_to_try = n_tried
            for place in range(n_features):
                if n_left_to_try <= 0 and link[FEATURE] != LEAF:
                    break
                if n_tried < n_features:
                    seed = _draw_into(features, place, seed)
                feature = features[place]
                rows = lists[list_of[feature], start:end]
                if list_of[feature]:
                    n_bins = _bin_sorted(rows, codes[feature], cells, slots, bins, bin_codes)
                else:
                    n_bins = _bin_by_histogram(rows, codes[feature], cells, slots, histogram, bins, bin_codes)
                if n_bins < 2:
                    continue
                n_left_to_try -= 1
                has_missing = bin_codes[n_bins - 1] == sizes[feature]
                search, n_turns = _plan_search(categorical[feature], has_missing, n_bins, n_present, min_leaf)
                for turn in range(n_turns):
                    _order_bins(bins, n_bins, search, turn, present, order)
                    best, cut, weight = _best_cut(bins, order[:n_bins], total, left, criterion, min_leaf, best, tie)
                    if cut == 0:
                        continue
                    link[FEATURE] = feature
                    left_is_heavier = 2 * weight > total[WEIGHT]
                    if categorical[feature]:
                        # The lighter side is the listed one, so a level unknown here goes with the heavier.
                        side = order[cut:n_bins] if left_is_heavier else order[:cut]
                        _record_categories(side, bin_codes, sizes[feature], link, pool, pool_start)
                    elif turn == 1 and cut == 1:
                        # Missing cells alone always go right.
                        link[BELOW], link[ABOVE], link[MISSING_LEFT] = bin_codes[n_bins - 2], sizes[feature], 0
                    else:
                        link[BELOW], link[ABOVE] = bin_codes[order[cut - 1]], bin_codes[order[cut]]
                        link[MISSING_LEFT] = turn == 1 if has_missing else left_is_heavier
            if link[FEATURE] != LEAF:
                for slot in range(SUMS, width if criterion != MSE else SUMS):
                    best -= _merit(total[slot], total[WEIGHT], criterion)
                # Under a limit on leaves the best split goes first; else the latest, whose rows are at hand.
                heapq.heappush(splittable, (-best if max_leaves < n_rows else -float(node), node))
        n_examined = n_nodes
        if len(splittable) == 0 or (n_nodes + 1) // 2 >= max_leaves:
            return n_nodes, pool

        link = links[heapq.heappop(splittable)[1]]
        start, end, feature = link[START], link[END], link[FEATURE]
        _mark_left(lists[0, start:end], codes[feature], sizes[feature], categorical[feature], link, pool, marks)
        middle = _partition(lists, start, end, marks, spare)
        link[LEFT] = n_nodes
        links[n_nodes, START], links[n_nodes, END] = start, middle
        links[n_nodes + 1, START], links[n_nodes + 1, END] = middle, end
        links[n_nodes, DEPTH] = links[n_nodes + 1, DEPTH] = link[DEPTH] + 1
        n_nodes += 2


@kernel(
    f"void({read_only('float64', 2)}, {read_only('int64')}, {read_only('int64')}, {read_only('float64')},"
    f" {read_only('boolean')}, {read_only('int64')}, {read_only('int64')}, int64[::1])"
)
def find_leaves(
    cells: Floats,
    left: Ints,
    feature: Ints,
    threshold: Floats,
    missing_left: Flags,
    category_starts: Ints,
    categories: Ints,
    leaves: Ints,
) -> None:
    """`cells` is features × rows: a number or a level's code, NaN if missing. A categorical split has
    a NaN threshold, and its codes ascend."""
    for row in range(len(leaves)):
        node = 0
        while left[node] != LEAF:
            cell = cells[feature[node], row]
            if np.isnan(cell):
                goes_left = missing_left[node]
            elif np.isnan(threshold[node]):
                low, high = category_starts[node], category_starts[node + 1]
                while low < high:
                    middle = (low + high) // 2
                    low, high = (middle + 1, high) if categories[middle] < cell else (low, middle)
                goes_left = low < category_starts[node + 1] and categories[low] == cell
            else:
                goes_left = cell <= threshold[node]
            node = left[node] + (0 if goes_left else 1)
        leaves[row] = node
