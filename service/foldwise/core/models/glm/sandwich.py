"""The sandwich estimator HC3 (MacKinnon and White 1985), which holds whatever the weights mean.

Each row's score is first enlarged to what it would be had the fit not seen that row. A row with several copies
is that many rows, each with its own share of the leverage.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats
from foldwise.core.features.design import Design
from foldwise.core.models.glm.basis import find_basis
from foldwise.core.models.glm.newton import Likelihood
from foldwise.core.models.protocol import Spec
from foldwise.core.resampling.sample import Sample

# A row whose leverage is this near 1 is fitted exactly whatever its target, so its residual says nothing.
ALONE = 1e-8
# Of a coefficient's classical variance, the share that such rows may hold.
NEGLIGIBLE = 1e-9
BLOCK_CELLS = 1_000_000


def is_robust(spec: Spec, sample: Sample) -> bool:
    return bool(spec["standard_errors"] == "robust" if spec["standard_errors"] else sample.is_weighted)


@np.errstate(over="ignore", invalid="ignore")
def deviations(combinations: Floats, covariance: Floats) -> Floats:
    """Of each row's combination of the coefficients. Units might not survive squaring, so they are taken out."""
    units = np.abs(combinations).max(axis=1, initial=0)
    scaled = combinations / units[:, None]
    return np.asarray(units * np.sqrt(np.maximum(((scaled @ covariance) * scaled).sum(axis=1), 0)))


@dataclass(frozen=True, eq=False)
class LinearSandwich:
    """Covariances are in a basis of the free terms, and in units of `scale` squared."""

    to_terms: Floats
    scale: float
    covariance: Floats
    # The classical covariance but for its factor, and the part of it from the rows that are fitted exactly.
    bread: Floats
    of_lone_rows: Floats

    @classmethod
    def of(cls, design: Design, free: Flags, offsets: Floats, sample: Sample, residuals: Floats) -> "LinearSandwich":
        shares = sample.mass / sample.mass.sum()
        basis, block = find_basis(design, shares, np.zeros(len(free)), offsets, free), np.ix_(free, free)
        gram = basis.design.gram(shares)[block]
        lengths = np.sqrt(np.diag(gram))
        inverse = np.zeros((len(free), len(free)))
        inverse[block] = bread = np.linalg.inv(gram / lengths / lengths[:, None]) / lengths / lengths[:, None]
        left = 1 - basis.design.quadratic_forms(inverse[:, :, None])[:, 0] * shares / sample.counts
        is_alone, scale = left < ALONE, float(np.abs(residuals).max()) or 1.0
        scores = shares * (residuals / scale) / np.where(is_alone, np.inf, left)
        meat, lone = (basis.design.gram(each)[block] for each in (scores**2 / sample.counts, shares * is_alone))
        return cls(basis.to_terms[:, free], scale, bread @ meat @ bread, bread, bread @ lone @ bread)

    def std_errors(self, combinations: Floats) -> Floats:
        """Of combinations of the terms; NaN for one that rests on a row which is fitted exactly."""
        combinations = combinations @ self.to_terms
        errors = self.scale * deviations(combinations, self.covariance)
        return np.where(self._rest_on_lone_rows(combinations), np.nan, np.nan_to_num(errors, nan=np.inf, posinf=np.inf))

    def f_statistic(self, coefficients: Floats, free: Flags, first: int) -> float:
        """Wald's test that the free terms from the `first` on are all zero, over their number; or NaN."""
        # `to_terms` is triangular, so the test is the same in the basis, which keeps more digits.
        estimates = linalg.solve_triangular(self.to_terms[free], coefficients[free] / self.scale)[first:]
        covariance = self.covariance[first:, first:]
        spreads = np.sqrt(np.maximum(np.diag(covariance), 1e-300))
        variances, directions = np.linalg.eigh(covariance / spreads / spreads[:, None])
        if variances[0] <= 1e-13 * variances[-1] or self._rest_on_lone_rows(np.eye(int(free.sum()))[first:]).any():
            return np.nan
        return float(np.mean(((estimates / spreads) @ directions) ** 2 / variances))

    def _rest_on_lone_rows(self, combinations: Floats) -> Flags:
        of_lone_rows, of_all = deviations(combinations, self.of_lone_rows), deviations(combinations, self.bread)
        return np.asarray(of_lone_rows > NEGLIGIBLE**0.5 * of_all)


def likelihood_sandwich(
    objective: Likelihood, fitted: Floats, bread: Floats, sample: Sample, combinations: Floats
) -> Floats:
    """The standard errors of these combinations; NaN for one that rests on a row which is fitted exactly.

    `bread` is the inverse of the information. Beyond two classes, a row's leverage is a matrix.
    """
    free, n_outputs = np.flatnonzero(objective.free), objective.n_outputs
    by_pair = np.zeros((len(objective.free), len(objective.free), n_outputs**2))
    blocks = bread.reshape(n_outputs, len(free), n_outputs, len(free))
    by_pair[np.ix_(free, free)] = blocks.transpose(1, 3, 0, 2).reshape(len(free), len(free), -1)
    scores, weights = objective.residuals(fitted, sample.mass), sample.mass / sample.counts
    size, identity = max(BLOCK_CELLS // n_outputs**2, 1), np.eye(n_outputs)
    is_alone = np.zeros(len(sample), dtype=bool)
    for start in range(0, len(sample), size):
        rows = slice(start, start + size)
        reach = objective.design.take(rows).quadratic_forms(by_pair).reshape(-1, n_outputs, n_outputs)
        leverages = weights[rows, None, None] * objective.leverages(fitted[rows], reach)
        scores[rows] = np.linalg.solve(identity * (1 + 1e-12) - leverages, scores[rows, :, None])[:, :, 0]
        is_alone[rows] = (n_outputs == 1) & (1 - leverages[:, 0, 0] < ALONE)
    scores[is_alone] = 0
    errors = deviations(combinations, bread @ objective.block_gram(scores, 1 / sample.counts) @ bread)
    errors[np.isnan(errors)] = np.inf
    if is_alone.any():
        of_lone_rows = deviations(combinations, bread @ objective.information(fitted, sample.mass * is_alone) @ bread)
        errors[of_lone_rows > NEGLIGIBLE**0.5 * deviations(combinations, bread)] = np.nan
    return errors
