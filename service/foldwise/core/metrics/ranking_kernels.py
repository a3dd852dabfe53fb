"""Passes down the steps of a threshold. `tp` and `fp` are the weight of each side down to each step."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, kernel_part, read_only, unsigned

# What a sweep finds. The gap and the recall are left as weights of positives.
WINS, PRECISION_SUM, WIDEST_GAP, RECALL_AT_FPR, POSITIVES, NEGATIVES = range(6)
N_RESULTS = 6
# How the areas of many classes are averaged.
BY_PAIR, BY_CLASS, BY_SUPPORT = range(3)

_LINE, _TABLE, _PLACES = read_only("float64"), read_only("float64", 2), read_only("int64")


@kernel(f"void({_LINE}, {_LINE}, float64, float64[::1])")
def sweep_steps(tp: Floats, fp: Floats, max_fpr: float, out: Floats) -> None:
    wins = precision_sum = gap = recall = hits = alarms = 0.0
    odds, most_alarms = tp[-1] / fp[-1], max_fpr * fp[-1]
    for step in range(len(tp)):
        wins += (hits + tp[step]) / 2 * (fp[step] - alarms)
        precision_sum += (tp[step] - hits) * tp[step] / max(tp[step] + fp[step], 1e-300)
        hits, alarms = tp[step], fp[step]
        gap = max(gap, abs(hits - alarms * odds))
        recall = hits if alarms <= most_alarms else recall
    out[WINS], out[PRECISION_SUM], out[WIDEST_GAP], out[RECALL_AT_FPR] = wins, precision_sum, gap, recall
    out[POSITIVES], out[NEGATIVES] = hits, alarms


@kernel_part
def _sum_units(first: int, last: int, units: Ints, amounts: Floats, lanes: Floats, sums: Floats) -> None:
    """Of at least one entry."""
    unit, amount = unsigned(units[first]), amounts[first]
    for lane in range(len(sums)):
        sums[lane] = amount * lanes[unit, lane]
    for entry in range(first + 1, last):
        unit, amount = unsigned(units[entry]), amounts[entry]
        for lane in range(len(sums)):
            sums[lane] += amount * lanes[unit, lane]


@kernel_part
def _add_side(by_unit: Floats, lanes: Floats, sums: Floats) -> None:
    for unit in range(len(by_unit)):
        amount = by_unit[unit]
        for lane in range(len(sums) if amount else 0):
            sums[lane] += amount * lanes[unit, lane]


@kernel(f"void({_PLACES}, {read_only('int32')}, {_LINE}, {_LINE}, {_LINE}, {_TABLE}, float64, float64[:, ::1])")
def sweep_units(
    starts: Ints, units: Ints, amounts: Floats, hits: Floats, alarms: Floats, lanes: Floats, max_fpr: float, out: Floats
) -> None:
    """`sweep_steps` under each weighting of the units, without a table of steps × weightings.

    The first three are a sparse matrix of the positives' steps, then the negatives', by units, and the next two each
    side's sums by unit. `lanes` is units × weightings, and `out` zeros. Each loop has few arrays, or it would not be
    vectorised.
    """
    _add_side(hits, lanes, out[POSITIVES])
    _add_side(alarms, lanes, out[NEGATIVES])
    n_steps, n_lanes = len(starts) // 2, lanes.shape[1]
    wins, precision_sum, gap, recall = out[WINS], out[PRECISION_SUM], out[WIDEST_GAP], out[RECALL_AT_FPR]
    scratch = np.zeros((6, n_lanes))
    tp, fp, positives, negatives, odds, most_alarms = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
        scratch[5],
    )
    for lane in range(n_lanes):
        odds[lane], most_alarms[lane] = out[POSITIVES, lane] / out[NEGATIVES, lane], max_fpr * out[NEGATIVES, lane]
    is_within_fpr = True
    for step in range(n_steps):
        has_positives = starts[step] < starts[step + 1]
        if has_positives:
            _sum_units(starts[step], starts[step + 1], units, amounts, lanes, positives)
            for lane in range(n_lanes):
                tp[lane] += positives[lane]
        if starts[n_steps + step] < starts[n_steps + step + 1]:
            _sum_units(starts[n_steps + step], starts[n_steps + step + 1], units, amounts, lanes, negatives)
            tied = 0.5 * has_positives
            for lane in range(n_lanes):
                wins[lane] += (tp[lane] - tied * positives[lane]) * negatives[lane]
            for lane in range(n_lanes):
                fp[lane] += negatives[lane]
        for lane in range(n_lanes):
            gap[lane] = max(gap[lane], abs(tp[lane] - fp[lane] * odds[lane]))
        if has_positives:
            for lane in range(n_lanes):
                precision_sum[lane] += positives[lane] * tp[lane] / max(tp[lane] + fp[lane], 1e-300)
        if has_positives and is_within_fpr:
            is_within_fpr = False
            for lane in range(n_lanes):
                if fp[lane] <= most_alarms[lane]:
                    recall[lane], is_within_fpr = tp[lane], True


@kernel(f"void({read_only('int64', 2)}, {_TABLE}, {_PLACES}, {_TABLE}, float64[:, :, ::1])")
def count_wins(orders: Ints, probabilities: Floats, actual: Ints, lanes: Floats, wins: Floats) -> None:
    """`orders` has the rows by each class's probability, descending; `lanes` is rows × weightings.

    Adds to `wins[i, j]` the weight of the pairs that i's probability puts above class j, and to `wins[i, i]` i's own.
    """
    n_rows, n_lanes = lanes.shape
    tied = np.zeros(n_lanes)
    for label in range(len(orders)):
        order, above, start = orders[label], wins[label, label], 0
        for place in range(n_rows):
            if actual[order[place]] == label:
                for lane in range(n_lanes):
                    tied[lane] += lanes[order[place], lane]
            if place + 1 < n_rows and probabilities[order[place + 1], label] == probabilities[order[place], label]:
                continue
            for earlier in range(start, place + 1):
                row = order[earlier]
                if actual[row] != label:
                    for lane in range(n_lanes):
                        wins[label, actual[row], lane] += (above[lane] + tied[lane] / 2) * lanes[row, lane]
            for lane in range(n_lanes):
                above[lane] += tied[lane]
                tied[lane] = 0
            start = place + 1


@kernel(f"void({read_only('float64', 3)}, float64[:, ::1])")
def average_areas(wins: Floats, out: Floats) -> None:
    """From what `count_wins` fills, over the classes that have weight. NaN if that is only one."""
    for lane in range(wins.shape[2]):
        by_pair = n_pairs = by_class = n_classes = by_support = total = 0.0
        for label in range(len(wins)):
            own, won, rivals = wins[label, label, lane], 0.0, 0.0
            for rival in range(len(wins)):
                if rival != label and own * wins[rival, rival, lane] > 0:
                    by_pair, n_pairs = (
                        by_pair + wins[label, rival, lane] / (own * wins[rival, rival, lane]),
                        n_pairs + 1,
                    )
                    won, rivals = won + wins[label, rival, lane], rivals + wins[rival, rival, lane]
            if rivals > 0:
                by_class, n_classes = by_class + won / (own * rivals), n_classes + 1
                by_support, total = by_support + won / rivals, total + own
        out[BY_PAIR, lane], out[BY_CLASS, lane] = by_pair / n_pairs, by_class / n_classes
        out[BY_SUPPORT, lane] = by_support / total
