"""An alarm that is valid however often it is looked at, and however long it runs.

It bets that each row's loss will be above a limit. While the mean loss is not, wealth is a supermartingale, so by
Ville's inequality it reaches 1/α with a chance of at most α, ever. A new stake at every row makes this a
Shiryaev-Roberts sum of e-values, which a long calm does not blunt. The limit is the tolerance beyond an upper
confidence bound of the reference's loss. That bound and the betting each take half of the allowed error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats
from foldwise.core.metrics.metric import Metric, UndefinedError
from foldwise.core.metrics.row_losses import RowLosses
from foldwise.core.monitoring.kernels import bet_on_rows
from foldwise.core.predictions import Predictions
from foldwise.core.roots import find_root

# Half of all stakes go to changes that begin within so many rows.
HALF_LIFE = 20_000.0
# Each bet suits a change half as large as the one before, from one standard deviation down.
N_BETS = 9
LARGEST_BET = 0.9
# A loss without a bound counts up to so many times as far from the reference's mean as any in the reference.
REACH = 5
# The same for one that is better than any there. The further that reaches, the smaller each bet must be.
REACH_BELOW = 2


@dataclass(frozen=True)
class Design:
    """Losses are turned by `sign`, so that higher is worse, and held between `low` and `high`.

    `reference` and `limit` are in the metric's own terms: its value there, and the worst that raises no alarm.
    """

    sign: float
    low: float
    high: float
    threshold: float
    largest_bet: float
    goal: float
    reference: float
    limit: float
    n_reference: int

    @property
    def can_be_raised(self) -> bool:
        return self.low < self.threshold < self.high


@dataclass(frozen=True)
class Evidence:
    """`n_capped` counts the rows whose loss was beyond `high`."""

    n_rows: int = 0
    n_capped: int = 0
    wealth: tuple[float, ...] = (0.0,) * N_BETS

    def progress(self, design: Design) -> float:
        """From 0 for none to 1 for an alarm, on a logarithmic scale."""
        return min(math.log1p(float(np.mean(self.wealth))) / math.log1p(design.goal), 1.0)


def row_losses(metric: Metric[Any], predictions: Predictions) -> RowLosses:
    """Raises `UndefinedError` unless each row's loss is its own affair, whatever rows come with it."""
    if metric.direction is None:
        raise UndefinedError("It is neither better high nor better low.")
    if metric.by_row is None or metric.is_total:
        raise UndefinedError("It is not the mean of one loss for each row.")
    with np.errstate(all="ignore"):
        losses = metric.by_row(predictions)
    is_share = losses.counted is None or (not metric.has_sign_of_mean and np.isin(losses.counted, (0, 1)).all())
    if not is_share or losses.correction is not None:
        raise UndefinedError("It is not the mean of one loss for each row.")
    return losses


def counted_losses(metric: Metric[Any], predictions: Predictions) -> Floats:
    """NaN for the rows that the metric is not about, as recall is not about negatives."""
    losses = row_losses(metric, predictions)
    return losses.values if losses.counted is None else np.where(losses.counted > 0, losses.values, np.nan)


def design_alarm(metric: Metric[Any], reference: Predictions, tolerance: float, error: float) -> Design:
    """`error` is the chance of ever raising it while the metric is within the tolerance."""
    losses, sign = row_losses(metric, reference), 1.0 if metric.direction == "minimize" else -1.0
    values = sign * (losses.values if losses.counted is None else losses.values[losses.counted > 0])
    if len(values) < 2:
        raise UndefinedError("It rests on fewer than two of the reference's rows.")
    if not np.isfinite(values).all():
        raise UndefinedError("Some rows of the reference give it no finite loss.")

    def in_own_terms(loss: float) -> float:
        return float(losses.finish(np.float64(sign * loss)))  # type: ignore[arg-type]

    def tolerated(loss: float) -> float:
        return _worse_by(lambda each: sign * in_own_terms(each), loss, tolerance)

    mean, least, most = float(values.mean()), *_known_ends(metric, reference, losses, sign)
    seen = values if losses.outcomes is None else np.append(values, sign * losses.outcomes.losses)
    margin = tolerated(mean) - mean
    worst = max(float(seen.max()), mean + margin) if math.isinf(most) else most
    low = least if math.isfinite(least) else mean - REACH_BELOW * (mean - float(seen.min()) or margin)
    high = most if math.isfinite(most) else mean + REACH * (worst - mean)
    threshold = tolerated(upper_mean(values, low, worst, error / 2))
    # The spread that losses would have, were the mean carried to the threshold by more of the worst rows.
    spread = math.sqrt(float(values.var()) + max((threshold - mean) * (worst - threshold), 0))
    largest_bet = min((threshold - low) / spread, LARGEST_BET) if spread else LARGEST_BET
    limit = in_own_terms(min(threshold, high))
    return Design(sign, low, high, threshold, largest_bet, 2 / error, in_own_terms(mean), limit, len(values))


def upper_mean(values: Floats, low: float, high: float, error: float) -> float:
    """Gaffke's bound, which adds one row at `high`, by the beta distribution of its moments.

    For values of only `low` and `high` it is Clopper and Pearson's.
    """
    if high <= low:
        return high
    places = (np.append(values, high) - low) / (high - low)
    mean, variance = float(places.mean()), float(places.var()) / (len(places) + 1)
    if variance <= 1e-30:
        return low + (high - low) * mean
    size = mean * (1 - mean) / variance - 1
    return low + (high - low) * float(special.betainccinv(mean * size, (1 - mean) * size, error))


def read_losses(design: Design, evidence: Evidence, losses: Floats) -> tuple[Evidence, int | None]:
    """The evidence after these rows, and the row that raised the alarm, at which it stops. NaN is passed over."""
    rows = np.flatnonzero(~np.isnan(losses))
    turned = design.sign * losses[rows]
    excess = (np.clip(turned, design.low, design.high) - design.threshold) / (design.threshold - design.low)
    bets, wealth = design.largest_bet / 2.0 ** np.arange(N_BETS), np.array(evidence.wealth)
    raising = bet_on_rows(excess, bets, wealth, evidence.n_rows, HALF_LIFE, design.goal)
    n_read = len(rows) if raising < 0 else raising + 1
    after = replace(
        evidence,
        n_rows=evidence.n_rows + n_read,
        n_capped=evidence.n_capped + int(np.count_nonzero(turned[:n_read] > design.high)),
        wealth=tuple(wealth.tolist()),
    )
    return after, None if raising < 0 else int(rows[raising])


def _known_ends(metric: Metric[Any], reference: Predictions, losses: RowLosses, sign: float) -> tuple[float, float]:
    """Of a turned loss. One row is a sample too, so a plain mean's limits are those of each row."""
    is_plain_mean = losses.finish is RowLosses(losses.values).finish
    lowest, highest = metric.limits(reference) if is_plain_mean else (None, None)
    lowest = losses.least if lowest is None else lowest
    ends = sign * (-math.inf if lowest is None else lowest), sign * (math.inf if highest is None else highest)
    return min(ends), max(ends)


def _worse_by(badness: Callable[[float], float], loss: float, tolerance: float) -> float:
    """The loss at which a rising function of it is higher by the tolerance."""
    goal, step = badness(loss) + tolerance, tolerance
    if badness(loss + step) == goal:
        return loss + step
    while badness(loss + step) < goal:
        step *= 2
    return find_root(lambda each: badness(each) - goal, loss, loss + step, xtol=1e-300, maxiter=2000)
