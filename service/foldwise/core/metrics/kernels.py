"""Single passes down sorted bins, for many weightings at once. Weights are bins × weightings."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only

WINS, PRECISION_SUM, WIDEST_GAP, RECALL_AT_FPR, POSITIVES, NEGATIVES = range(6)
N_RESULTS = 6

_WEIGHTS = read_only("float64", 2)


@kernel(f"void({_WEIGHTS}, {_WEIGHTS}, float64, float64[:, ::1])")
def sweep_scores(positives: Floats, negatives: Floats, max_fpr: float, out: Floats) -> None:
    """Fills the rows of `out`, which are zeros. The gap and the recall are left as weights of positives."""
    n_steps, n_weightings = positives.shape
    wins, precision_sum, gap, recall = out[WINS], out[PRECISION_SUM], out[WIDEST_GAP], out[RECALL_AT_FPR]
    all_positives, all_negatives = out[POSITIVES], out[NEGATIVES]
    for step in range(n_steps):
        for lane in range(n_weightings):
            all_positives[lane] += positives[step, lane]
            all_negatives[lane] += negatives[step, lane]
    tp, fp, odds = np.zeros(n_weightings), np.zeros(n_weightings), np.zeros(n_weightings)
    for lane in range(n_weightings):
        odds[lane] = all_positives[lane] / all_negatives[lane]
    for step in range(n_steps):
        for lane in range(n_weightings):
            positive, negative = positives[step, lane], negatives[step, lane]
            wins[lane] += (tp[lane] + positive / 2) * negative
            hits, alarms = tp[lane] + positive, fp[lane] + negative
            tp[lane], fp[lane] = hits, alarms
            precision_sum[lane] += positive * hits / max(hits + alarms, 1e-300)
            gap[lane] = max(gap[lane], abs(hits - alarms * odds[lane]))
            recall[lane] = hits if alarms <= max_fpr * all_negatives[lane] else recall[lane]


@kernel(f"void({_WEIGHTS}, float64, int64[::1], int64[::1])")
def find_middles(weights: Floats, rounding: float, lower: Ints, upper: Ints) -> None:
    """Counts into `lower` the bins that end short of half the weight, and into `upper` those not past it."""
    n_bins, n_weightings = weights.shape
    half, running = np.zeros(n_weightings), np.zeros(n_weightings)
    for index in range(n_bins):
        for lane in range(n_weightings):
            half[lane] += weights[index, lane] / 2
    for index in range(n_bins - 1):
        for lane in range(n_weightings):
            running[lane] += weights[index, lane]
            lower[lane] += running[lane] < half[lane] * (1 - rounding)
            upper[lane] += running[lane] <= half[lane] * (1 + rounding)
