"""The delete-one jackknife of a metric that has a loss for each row, in closed form.

The unit that is left out is an observation, or a whole group. For a plain mean this gives Student's standard error,
for weighted rows HC3, and for groups the cluster jackknife, CR3.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from foldwise.core.arrays import Flags, Floats, bin_sums
from foldwise.core.inference.spread import FEWEST_UNITS, Spread, spread_of_sum
from foldwise.core.metrics.row_losses import RowLosses
from foldwise.core.predictions import Predictions

# An outcome that this many rows show is measured well enough by their own spread.
ENOUGH_WITNESSES = 5
# Differences below this share of the losses are rounding.
NOISE = 1e-13


def fading(witnesses: Floats | float) -> Floats:
    """How much of the allowance for unseen rows remains when so many rows of the kind were seen."""
    return np.asarray(np.maximum(1 - witnesses / ENOUGH_WITNESSES, 0))


@dataclass(frozen=True, eq=False)
class Jackknife:
    """`moves` says how far the ratio moves when each unit is left out, and `counts` how many units each stands for."""

    rows: Predictions
    losses: RowLosses
    ratio: float
    moves: Floats
    counts: Floats | None
    # Of each unit, its weight in the ratio's denominator.
    shares: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, rows: Predictions, losses: RowLosses) -> "Jackknife":
        counts = rows.copies if rows.groups is None else None
        tops, bottoms = losses.values, losses.counted
        if not (rows.is_even and rows.copies is None):
            weights = (rows.weights if rows.groups is None else rows.mass) / rows.weights.max()
            tops, bottoms = weights * tops, weights if bottoms is None else weights * bottoms
        if rows.groups is not None:
            sizes = rows.group_sizes
            bottoms = (sizes if bottoms is None else bin_sums(rows.groups, bottoms, len(sizes)))[sizes > 0]
            tops = bin_sums(rows.groups, tops, len(sizes))[sizes > 0]
        elif bottoms is None and counts is None:
            ratio = float(np.divide(np.sum(tops), len(rows)))
            moves = np.subtract(ratio, tops, dtype=np.float64)
            moves /= len(rows) - 1
            return cls(rows, losses, ratio, moves, None, np.broadcast_to(np.divide(1, len(rows)), len(rows)))
        assert bottoms is not None
        top, bottom = (float(np.sum(each if counts is None else each * counts)) for each in (tops, bottoms))
        ratio = float(np.divide(top, bottom))
        return cls(rows, losses, ratio, (ratio * bottoms - tops) / (bottom - bottoms), counts, bottoms / bottom)

    @property
    def overlap(self) -> float:
        """A group holds all of its rows' repeats, so leaving it out already allows for them."""
        return self.rows.overlap if self.rows.groups is None else 1

    @property
    def n_units(self) -> float:
        """Those that the ratio counts."""
        is_counted = self.shares > 0
        return (
            float(np.count_nonzero(is_counted) if self.counts is None else self.counts[is_counted].sum()) / self.overlap
        )

    @property
    def effective_units(self) -> float:
        squares = np.square(self.shares)
        return 1 / float(np.sum(squares if self.counts is None else squares * self.counts)) / self.overlap

    @property
    @np.errstate(all="ignore")
    def effective_rows(self) -> float:
        if self.rows.groups is None:
            return self.effective_units
        rows, counted = self.rows, self.losses.counted
        if not rows.is_even or rows.copies is not None:
            return Jackknife.of(replace(rows, groups=None), self.losses).effective_units
        size = len(rows) if counted is None else counted.sum() ** 2 / np.einsum("i,i->", counted, counted)
        return float(size) / rows.overlap

    def spread(self) -> Spread:
        """Of the ratio, before it is finished."""
        return self._corrected(self._spread_of(self.moves, abs(self.ratio), self.n_units))

    @np.errstate(all="ignore")
    def spread_against(self, other: "Jackknife") -> Spread:
        """Of this metric less the other's, on the same rows."""
        size = abs(self.finished(0.0)) + abs(other.finished(0.0))
        moves, n_units = self._finished_moves() - other._finished_moves(), max(self.n_units, other.n_units)
        return other._corrected(self._corrected(self._spread_of(moves, size, n_units)))

    def _corrected(self, spread: Spread) -> Spread:
        """A correction rests on the rows whose truth is known, however many others there are."""
        if (correction := self.losses.correction) is None or math.isnan(spread.error):
            return spread
        if correction.n_units < FEWEST_UNITS:
            return Spread(math.nan)
        error = math.hypot(spread.error, correction.doubt)
        skew = spread.skew * (spread.error / error) ** 3 if error else 0
        return replace(
            spread,
            error=error,
            skew=skew,
            freedom=min(spread.freedom, max(min(correction.size - 2, correction.n_units - 1), 1)),
        )

    def finished(self, move: float) -> float:
        """The metric's value where the ratio has moved so far."""
        least = -math.inf if self.losses.least is None else self.losses.least
        return float(self.losses.finish(np.asarray(max(self.ratio + move, least))))

    def _finished_moves(self) -> Floats:
        finish, ratio = self.losses.finish, np.asarray(self.ratio)
        # Among a billion observations one moves the ratio too little to subtract, so its slope is used.
        step = 1e-6 * abs(self.ratio)
        if np.abs(self.moves).max() < step:
            return self.moves * ((finish(ratio + step) - finish(ratio - step)) / (2 * step))
        least = -math.inf if self.losses.least is None else self.losses.least
        return finish(np.maximum(ratio + self.moves, least)) - finish(ratio)

    @np.errstate(all="ignore")
    def _spread_of(self, moves: Floats, size: float, n_units: float) -> Spread:
        if not n_units >= FEWEST_UNITS:
            return Spread(math.nan)
        spread, overlap = spread_of_sum(moves, self.counts), self.overlap
        n_all = len(moves) if self.counts is None else float(self.counts.sum())
        error = spread.error * math.sqrt((1 - 1 / n_all) * overlap)
        if error <= NOISE * size:
            return Spread(0.0, max(n_units - 1, 1))
        # A unit that pulls the estimate up moves it down by leaving.
        return Spread(error, max(n_units - 1, 1), -spread.skew * math.sqrt(overlap), spread.contributors / overlap)

    def unseen(self, telling: Flags | None = None) -> "Unseen":
        """`telling` marks the rows that count as witnesses: for a pair, those on which the candidates differ."""
        outcomes = self.losses.outcomes
        if outcomes is None:
            return Unseen(0, 0, 1)
        is_witness = outcomes.of_rows >= 0 if telling is None else (outcomes.of_rows >= 0) & telling
        copies = None if self.rows.copies is None else self.rows.copies[is_witness]
        witnesses = np.bincount(outcomes.of_rows[is_witness], copies, len(outcomes.losses)) / self.rows.overlap
        gaps = outcomes.losses - self.ratio
        faded = gaps * fading(witnesses)
        below, above = max(-float(faded.min()), 0), max(float(faded.max()), 0)
        if not below and not above:
            return Unseen(0, 0, 1)
        # Where no row shows a mishap, nothing says whether mishaps come singly or a whole group at a time.
        is_blind = np.count_nonzero(witnesses) <= (telling is None) and self.rows.periods is None
        return Unseen(below, above, self.effective_units if is_blind else self.effective_rows)


def spread_of_rows(rows: Predictions, losses: Floats) -> Spread:
    """Of the losses' plain mean, as if the rows were independent. Only its tails are of use, not its error."""
    if not rows.is_even or rows.copies is not None:
        return Jackknife.of(replace(rows, groups=None), RowLosses(losses)).spread()
    spread = spread_of_sum(losses)
    contributors = spread.contributors if spread.error > NOISE * np.abs(losses[0]) * len(rows) else math.inf
    return replace(spread, freedom=len(rows) / rows.overlap - 1, contributors=contributors / rows.overlap)


@dataclass(frozen=True)
class Unseen:
    """Outcomes so far `below` and `above` the mean, that a sample of this `size` has hardly shown."""

    below: float
    above: float
    size: float

    def reach(self, tail: float) -> tuple[float, float]:
        """They may be as common as Wilson's interval allows for a count of none: about 4 / size at 95%."""
        squared = float(special.ndtri(tail)) ** 2
        share = squared / (self.size + squared)
        return share * self.below, share * self.above
