"""The classical bootstrap of a Sample: rows, or whole groups, drawn with replacement."""

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.resampling.dealing import by_first_row
from foldwise.core.resampling.sample import Sample


class Bootstrap:
    def __init__(self, sample: Sample, groups: Ints | None = None) -> None:
        self._sample = sample
        self._units = np.arange(len(sample)) if groups is None else by_first_row(groups[sample.rows])
        self.n_units = int(self._units.max()) + 1

    def replicate(self, number: int) -> tuple[Sample, Sample]:
        random = self._sample.at(replicate=number).seed.stream("bootstrap")
        drawn, left_out = self.of_draws(random.integers(self.n_units, size=self.n_units))
        return drawn.at(replicate=number), left_out

    def of_draws(self, draws: Ints) -> tuple[Sample, Sample]:
        """The drawn rows, each as one row with its number of copies, and the others."""
        times = np.bincount(draws, minlength=self.n_units)[self._units]
        return self._sample.with_counts(times * self._sample.counts), self._sample.take(np.flatnonzero(times == 0))
