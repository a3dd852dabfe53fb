"""Replicates of a Sample: rows, or whole groups, drawn with replacement or left out a part at a time."""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.resampling.dealing import by_first_row
from foldwise.core.resampling.sample import Sample


class Bootstrap:
    def __init__(self, sample: Sample, groups: Ints | None = None) -> None:
        self._sample = sample
        self._units = None if groups is None else by_first_row(groups[sample.rows])
        self.n_units = len(sample) if self._units is None else int(self._units.max()) + 1

    def replicate(self, number: int) -> tuple[Sample, Sample]:
        seed = replace(self._sample.seed, replicate=number)
        drawn, left_out = self.of_draws(seed.stream("bootstrap").integers(self.n_units, size=self.n_units))
        return replace(drawn, seed=seed), left_out

    def subsample(self, number: int, n_parts: int) -> tuple[Sample, Sample]:
        """Without one of so many random parts. Each run of `n_parts` numbers leaves every unit out once."""
        seed, (repeat, part) = self._sample.seed, divmod(number, n_parts)
        order = replace(seed, replicate=repeat).stream("subsample").permutation(self.n_units)
        kept, left_out = self.of_draws(np.delete(order, np.s_[part::n_parts]))
        return replace(kept, seed=replace(seed, replicate=number)), left_out

    def of_draws(self, draws: Ints) -> tuple[Sample, Sample]:
        """The drawn rows, each as one row with its number of copies, and the others."""
        times = np.bincount(draws, minlength=self.n_units)
        times, whole = times if self._units is None else times[self._units], self._sample
        drawn = whole.with_counts(times if whole.is_plain else times * whole.counts)
        return drawn, whole.take((times == 0).nonzero()[0])
