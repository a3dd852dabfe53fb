"""Orders and numbers cells, with as little indirect sorting as can be, since that is several times slower."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.kernels import kernel, read_only, unsigned


@kernel(f"int64({read_only('float64')}, {read_only('int64')}, int64, float64[::1])")
def part_sides(scores: Floats, actual: Ints, positive: int, parted: Floats) -> int:
    """The positives' scores go to the front of `parted`, and the others' to its back. Returns the positives' number."""
    front, back = 0, len(scores) - 1
    for row in range(len(scores)):
        # Written to both, since a branch here could not be foreseen.
        parted[unsigned(front)] = parted[unsigned(back)] = scores[row]
        is_positive = actual[row] == positive
        front, back = front + is_positive, back - (not is_positive)
    return front


@kernel(f"int64({read_only('float64')}, int64, float64, float64[::1], float64[::1], float64[::1])")
def merge_sides(parted: Floats, n_positives: int, weight: float, scores: Floats, tp: Floats, fp: Floats) -> int:
    """Each side ascends. Fills in the distinct scores from the top, with the weight down to each, and counts them."""
    n_rows, n_ties, last = len(parted), 0, np.nan
    positive, negative = n_positives - 1, n_rows - 1
    # Row by row at first, for on many servers no load starts until the addresses of all earlier stores are known.
    for place in range(n_rows):
        own = parted[unsigned(positive)] if positive >= 0 else -np.inf
        other = parted[unsigned(negative)] if negative >= n_positives else -np.inf
        is_positive, score = own >= other, own if own > other else other
        positive, negative = positive - is_positive, negative - (not is_positive)
        scores[place], tp[place] = score, n_positives - 1 - positive
        n_ties, last = n_ties + (score == last), score
    for place in range(n_rows):
        tp[place], fp[place] = tp[place] * weight, (place + 1 - tp[place]) * weight
    step, last = -1, np.nan
    for place in range(n_rows if n_ties else 0):
        score, hits, alarms = scores[place], tp[place], fp[place]
        step, last = step + (score != last), score
        scores[unsigned(step)], tp[unsigned(step)], fp[unsigned(step)] = score, hits, alarms
    return n_rows - n_ties


@kernel(f"int64(float64[::1], {read_only('int64')}, int32[::1])")
def rank_in_order(ascending: Floats, order: Ints, codes: Ints) -> int:
    """Moves the distinct values to the front, and counts them. Each row gets its place among them, or after for NaN."""
    code, last = -1, np.nan
    for place in range(len(order)):
        value = ascending[place]
        if np.isnan(value):
            codes[order[place]] = code + 1
        else:
            code, last = code + (value != last), value
            codes[unsigned(order[place])], ascending[unsigned(code)] = code, value
    return code + 1


@kernel(f"void({read_only('float64')}, {read_only('float64')}, float64[::1])")
def take_away(ascending: Floats, taken: Floats, rest: Floats) -> None:
    """`taken` are some of the values, and ascend too. `rest` has room for the others, and for one more."""
    n_taken = 0
    for place in range(len(ascending)):
        rest[unsigned(place - n_taken)] = ascending[place]
        if n_taken < len(taken):
            n_taken += ascending[place] == taken[unsigned(n_taken)]


@kernel(f"void({read_only('float64', 2)}, {read_only('int64')}, float64, int64[::1])")
def pick_least(losses: Floats, preference: Ints, rounding: float, picked: Ints) -> None:
    """Each row's first column, in the order of `preference`, that is its least but for rounding."""
    for row in range(len(losses)):
        least, choice = np.inf, preference[0]
        for column in range(losses.shape[1]):
            least = min(least, losses[row, column])
        for place in range(len(preference) - 1, -1, -1):
            choice = preference[place] if losses[row, preference[place]] <= least + rounding * abs(least) else choice
        picked[row] = choice
