"""Least squares on many samples of one table, such as folds or replicates, without a design matrix for any."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Floats
from foldwise.core.features.encoding import Encoding
from foldwise.core.features.numbers import NumberEncoding
from foldwise.core.models.glm.moments import moments_by_weights, moments_without_parts
from foldwise.core.models.glm.options import terms_of
from foldwise.core.models.glm.triangles import factor_gram
from foldwise.core.models.protocol import Shape, Spec
from foldwise.core.resampling.sample import Related, Sample
from foldwise.core.table import Features

# Predictions are made from the cells as they are, which costs a digit for each factor of ten in mean / deviation.
FARTHEST_MEAN = 1e4
# With more features than this for each sample, making every row's products costs more than separate fits.
FEATURES_A_SAMPLE = 10
BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False)
class Summed:
    """All that least squares needs of a sample."""

    encoding: Encoding
    # The R of the standardised [1 X] and of y less its `centre`, under weights that sum to 1.
    triangle: Floats
    centre: float
    means: Floats
    scales: Floats


def can_share_sums(spec: Spec, shape: Shape) -> bool:
    is_plain = spec["loss"] == "squared" and spec["degree"] == 1 and spec["intercept"] and not terms_of(spec)
    return bool(is_plain and shape.is_complete and all(levels is None for levels in shape.levels))


@np.errstate(all="ignore")
def sum_samples(related: Related) -> list[Summed | None]:
    """None for a sample that is too ill conditioned for sums."""
    names, n_samples = list(related.whole.table.features), len(related.samples)
    if related.part_of is not None:
        moments = moments_without_parts(related.whole, related.part_of, n_samples)
    elif len(names) <= FEATURES_A_SAMPLE * n_samples:
        moments = moments_by_weights(related.whole, related.samples)
    else:
        return [None] * n_samples
    return [_summed(names, *pair) for pair in zip(moments.means, moments.covariances, strict=True)]


def _summed(names: Sequence[str], means: Floats, covariance: Floats) -> Summed | None:
    factor, scales = factor_gram(covariance), np.sqrt(covariance.diagonal())
    if factor is None or not (np.abs(means) <= FARTHEST_MEAN * scales)[:-1].all():
        return None
    triangle = np.eye(len(means) + 1)
    triangle[1:, 1:] = factor
    triangle[1:, 1:-1] /= scales[:-1]
    encoding = Encoding(list(map(NumberEncoding, names, means.tolist(), scales.tolist())), has_intercept=True)
    return Summed(encoding, triangle, float(means[-1]), means[:-1], scales[:-1])


def leverages_of(summed: Summed, sample: Sample) -> Floats:
    """The diagonal of the hat matrix."""
    cells, n_features = sample.table.features.cells, len(summed.means)
    inverse = linalg.solve_triangular(
        summed.triangle[1:-1, 1:-1] * summed.scales, np.eye(n_features), check_finite=False
    )
    squares = np.empty(cells.shape[1])
    for start in range(0, len(squares), BLOCK_ROWS):
        centred = cells[:, start : start + BLOCK_ROWS] - summed.means[:, None]
        whitened = linalg.blas.dtrmm(1.0, inverse, centred.T, side=1, overwrite_b=True)
        squares[start : start + BLOCK_ROWS] = np.einsum("rf,rf->r", whitened, whitened)
    return np.asarray((1 + squares[sample.rows]) * sample.mass / sample.mass.sum())


class FittedValues:
    """Fits' predictions for every row of their own table. Several are made in one product, on demand."""

    def __init__(self, features: Features) -> None:
        self.features = features
        self._fits: list[tuple[float, Floats]] = []
        self._made: dict[int, Floats] = {}

    def add(self, summed: Summed, coefficients: Floats) -> int:
        """The fit's number."""
        slopes = coefficients[1:, 0] / summed.scales
        self._fits.append((coefficients[0, 0] - slopes @ summed.means, slopes))
        return len(self._fits) - 1

    def of(self, number: int) -> Floats:
        if number not in self._made:
            # No more of them than there are features, which bounds their memory by the table's own.
            intercepts, slopes = zip(*self._fits[number : number + len(self.features)], strict=True)
            cells, matrix, shifts = self.features.cells, np.array(slopes), np.array(intercepts)[:, None]
            values = np.empty((len(slopes), cells.shape[1]))
            for start in range(0, cells.shape[1], BLOCK_ROWS):
                block = slice(start, start + BLOCK_ROWS)
                np.add(matrix @ cells[:, block], shifts, out=values[:, block])
            self._made = dict(enumerate(values, number))
        return self._made[number]
