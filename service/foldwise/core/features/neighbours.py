"""The nearest rows, by distances to which every feature adds alike."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features import neighbour_kernels
from foldwise.core.features.numbers import Form, NumberEncoding
from foldwise.core.labels import Categories
from foldwise.core.resampling.sample import Sample


@dataclass(frozen=True, eq=False)
class Points:
    """A sample's rows. A squared distance sums the standardised numbers' squared differences, and a `mismatch`
    for each category that differs."""

    numbers: Floats
    codes: Ints
    mismatches: Floats

    @classmethod
    def of(cls, sample: Sample, emphasis: Floats | None = None) -> "Points":
        """`emphasis` multiplies each feature's part in the squared distance."""
        features = sample.table.features
        numbers, codes, mismatches = [], [], []
        for (name, column), stress in zip(
            features.items(), np.ones(len(features)) if emphasis is None else emphasis, strict=True
        ):
            if isinstance(column, Categories):
                codes.append(column.codes[sample.rows])
                mismatches.append(stress)
            else:
                values = column[sample.rows]
                numbers.append(
                    NumberEncoding.learn(name, column, sample.rows, sample.mass, Form()).standardised(values)
                    * stress**0.5
                )
        return cls(
            np.array(numbers, dtype=np.float64).reshape(-1, len(sample)).T.copy(),
            np.array(codes, dtype=np.int64).reshape(-1, len(sample)).T.copy(),
            np.array(mismatches, dtype=np.float64),
        )

    def nearest(self, asked: Ints, among: Ints, k: int) -> tuple[Ints, Floats]:
        """For each asked row, the `k` nearest others and their squared distances, nearest first."""
        found, distances = np.empty((len(asked), k), dtype=np.int64), np.full((len(asked), k), np.inf)
        neighbour_kernels.find_nearest(self.numbers, self.codes, self.mismatches, asked, among, found, distances)
        return found, distances
