"""The rows of a slice search: how they are split in two, and the test of a slice on the part that was held back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.inference.spread import TIE, spread_of_sum
from foldwise.core.lazy import cached_property
from foldwise.core.roots import find_root
from foldwise.core.seeds import random_stream

# Of a larger table, fewer than half of the rows are searched.
MOST_SEARCHED = 200_000


@dataclass(frozen=True, eq=False)
class Evidence:
    """A slice's badness is Σ weight × tops / Σ weight × bottoms, less the same of a second candidate if there is one.

    `tops` and `bottoms` are candidates × rows, and `codes` are rows × columns. A row stands for `copies` alike ones.
    `units` has a unit of the table for each row, and `clusterings` has its group, its period or both.
    """

    codes: NDArray[np.uint8]
    tops: Floats
    bottoms: Floats
    weights: Floats
    copies: Floats
    units: Ints
    clusterings: Sequence[Ints]

    def take(self, rows: Ints, copies: Floats) -> "Evidence":
        clusterings = [own[rows] for own in self.clusterings]
        sides = self.tops[:, rows], self.bottoms[:, rows]
        return Evidence(self.codes[rows], *sides, self.weights[rows], copies, self.units[rows], clusterings)

    @cached_property
    def mass(self) -> Floats:
        return self.weights * self.copies

    @cached_property
    def signs(self) -> Floats:
        return np.array([1.0, -1.0])[: len(self.tops), None]

    @cached_property
    def is_counted(self) -> Flags:
        """Recall, for one, counts only the positive rows."""
        return np.asarray(((self.tops != 0) | (self.bottoms != 0)).any(axis=0))

    @np.errstate(all="ignore")
    def ratios(self, mass: Floats) -> Floats:
        return np.asarray((self.tops @ mass / (self.bottoms @ mass))[:, None])

    @cached_property
    @np.errstate(all="ignore")
    def excess(self) -> Floats:
        """How much worse each row is than all rows together. Its mean over a slice's counted rows is the slice's."""
        typical = (self.bottoms @ self.mass)[:, None] / (self.is_counted @ self.mass)
        excess = (self.signs * (self.tops - self.ratios(self.mass) * self.bottoms) / typical).sum(axis=0)
        varies = np.abs(excess).max(initial=0) > TIE * np.abs(self.tops).max(initial=0)
        return np.asarray(np.nan_to_num(excess) * varies)

    def merged(self) -> "Evidence":
        """Alike rows as one, in an order that depends only on what they hold."""
        key = np.zeros(len(self.units), dtype=np.uint64)
        # The last bits of a mean over an item's samples can depend on their order.
        numbers = (np.frexp(own + 0.0) for own in (*self.tops, *self.bottoms, self.weights))
        parts: Iterable[Any] = (np.round(share * 2**32).astype(np.int64) * 4096 + power for share, power in numbers)
        for part in (*parts, *self.codes.T, *self.clusterings):
            key = (key ^ part.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(1)
            key ^= key >> np.uint64(29)
        _, firsts, places = np.unique(key, return_index=True, return_inverse=True)
        return self.take(firsts, np.asarray(np.bincount(places, self.copies), dtype=np.float64))

    def halves(self, seed: int) -> tuple["Evidence", "Evidence"]:
        """The rows to search and the rest. A group, or else a period, goes whole into one of them."""
        random, share = random_stream(seed, "slice search"), min(0.5, MOST_SEARCHED / len(self.units))
        if self.clusterings:
            names, places = np.unique(self.clusterings[0], return_inverse=True)
            searched = self.copies * (random.permutation(len(names)) < max(int(share * len(names)), 1))[places]
        else:
            searched = random.binomial(self.copies.astype(np.int64), share).astype(np.float64)
        first, second = (self.take(np.flatnonzero(own), own[own > 0]) for own in (searched, self.copies - searched))
        return first, second

    @np.errstate(all="ignore")
    def p_value(self, inside: Flags, enough: float) -> float:
        """Two-sided, of the slice being worse than the rest. It is the larger of two tests' p-values, since each holds
        where the other does not. Once it is known to be above `enough`, the second is spared."""
        if not self.excess.any():
            return 1
        ways: Sequence[Ints | None] = self.clusterings
        p_value = max(self._studentised(inside, clusters) for clusters in ways or [None])
        return min(2 * (p_value if 2 * p_value > enough else max(p_value, self._pooled(inside))), 1)

    def _studentised(self, inside: Flags, clusters: Ints | None) -> float:
        """The jackknife's t with Hall's (1992) correction for skew. The slice may vary more than the rest does."""

        def by_unit(values: Floats) -> Floats:
            return (
                values if clusters is None else np.array([np.bincount(clusters, own * self.copies) for own in values])
            )

        counts = self.copies if clusters is None else None
        difference, pulls, sizes = 0.0, np.zeros(()), []
        for sign, side in ((1, inside), (-1, ~inside)):
            ratios, total = self.ratios(self.mass * side), (self.bottoms @ (self.mass * side))[:, None]
            tops, bottoms = (by_unit(own * (self.weights * side)) for own in (self.tops, self.bottoms))
            difference += sign * float((self.signs * ratios).sum())
            pulls = pulls + sign * (self.signs * (tops - ratios * bottoms) / (total - bottoms)).sum(axis=0)
            sizes.append(
                float((1 / (np.square(bottoms / total) * (1 if counts is None else counts)).sum(axis=1)).min())
            )
        if not (difference > 0 and min(sizes) > 1.5 and np.isfinite(pulls).all()):
            return 1
        spread = spread_of_sum(pulls, counts)
        if not spread.error:
            return 0
        t, skew = difference / spread.error, spread.skew / 3
        return float(special.stdtr(min(sizes) - 1, -(t + skew * t * t + skew * skew * t**3 / 3 + skew / 2)))

    def _pooled(self, inside: Flags) -> float:
        """The chance of such a difference if both sides drew from all rows' losses, by the saddlepoint approximation.

        A small slice can miss the rare large values altogether, and its own spread then says nothing of them.
        """
        values, chances = self._distribution
        sides = [self.weights * (side & self.is_counted) for side in (inside, ~inside)]
        shares = [own / (own @ self.copies) for own in sides]
        contrast, variances = shares[0] - shares[1], np.array([np.square(own) @ self.copies for own in shares])
        inflation = 1.0
        for clusters, likeness in zip(self.clusterings, self._likenesses, strict=True):
            together = float(np.square(np.bincount(clusters, contrast * self.copies)).sum() / variances.sum())
            inflation += likeness * (together - 1)
        sizes = 1 / (variances * max(inflation, 0.1))
        scale = math.sqrt(chances @ np.square(values))
        return _saddlepoint(values / scale, chances, sizes, float((contrast * self.copies) @ self.excess) / scale)

    @cached_property
    def _distribution(self) -> tuple[Floats, Floats]:
        values, places = np.unique(self.excess[self.is_counted], return_inverse=True)
        chances = np.bincount(places, self.mass[self.is_counted]) / self.mass[self.is_counted].sum()
        return values - chances @ values, chances

    @cached_property
    def _likenesses(self) -> list[float]:
        """Of each clustering, the correlation between two rows of one cluster."""
        values, chances = self._distribution

        def products(own: Floats, clusters: Ints) -> float:
            return float(np.square(np.bincount(clusters, own * self.copies)).sum() - np.square(own) @ self.copies)

        weights, variance = self.weights * self.is_counted, float(chances @ np.square(values))
        found = [(products(weights * self.excess, own), variance * products(weights, own)) for own in self.clusterings]
        return [min(max(seen / most, 0), 1) if most > 0 else 0 for seen, most in found]

    def scaled(self) -> "Evidence":
        """So that no square overflows."""
        return replace(self, tops=self.tops / (np.abs(self.tops).max() or 1), weights=self.weights / self.weights.max())


def _saddlepoint(values: Floats, chances: Floats, sizes: Floats, seen: float) -> float:
    """That the mean of `sizes[0]` draws exceeds that of `sizes[1]` by `seen`, by Barndorff-Nielsen's r*."""
    first, second = sizes.tolist()
    # At the very end of the range there is no saddlepoint, so half a draw is taken off.
    seen = min(seen, float(np.ptp(values)) * (1 - 0.5 / max(first, second, 1)))
    if not seen > math.sqrt(1 / first + 1 / second) / 2:
        return 1

    def cumulants(t: float) -> Floats:
        found = np.zeros(3)
        for size, own in ((first, values), (second, -values)):
            top = float(own.max()) * t / size
            tilted = chances * np.exp(own * (t / size) - top)
            mean = float(tilted @ own / (total := tilted.sum()))
            found += size * (math.log(total) + top), mean, tilted @ np.square(own - mean) / total / size
        return found

    high = seen / (1 / first + 1 / second)
    while cumulants(high)[1] < seen:
        high *= 2
    t = find_root(lambda t: cumulants(t)[1] - seen, 0, high, rtol=1e-6)
    level, _, variance = cumulants(t)
    root = math.sqrt(max(2 * (t * seen - level), TIE))
    return float(special.ndtr(-root - math.log(max(t * math.sqrt(variance), TIE) / root) / root))
