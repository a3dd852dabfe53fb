"""Weighted least squares with its penalties, through a triangular factor of the standardised columns."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats, weighted_mean
from foldwise.core.features.design import Design
from foldwise.core.features.encoding import Encoding
from foldwise.core.lazy import cached_property
from foldwise.core.models.glm.coefficients import PENALISED
from foldwise.core.models.glm.curvature import effective_parameters
from foldwise.core.models.glm.lasso import Lasso, minimise_with_l1
from foldwise.core.models.glm.objective import Coordinates, MeanLoss, Objective
from foldwise.core.models.glm.options import is_penalised
from foldwise.core.models.glm.rank import independent_by_qr
from foldwise.core.models.glm.sandwich import LinearSandwich, is_robust
from foldwise.core.models.glm.solution import Solution, warn_of_stopping
from foldwise.core.models.glm.triangles import BLOCK_ROWS, square_r, substitute, triangulate
from foldwise.core.models.protocol import Spec
from foldwise.core.resampling.sample import Sample
from foldwise.core.sorting import weighted_median

QR_ROUNDING = 1e-13
NO_RESIDUALS = "There are as many coefficients as rows, so nothing is left to estimate the error from."


@dataclass(frozen=True, eq=False)
class LeastSquares:
    """`target` is taken about `centre`, and so is the intercept of every solution here."""

    sample: Sample
    spec: Spec
    encoding: Encoding
    centre: float
    # Given where it follows from sums that samples share.
    known_triangle: Floats | None = None

    @classmethod
    def of(cls, sample: Sample, spec: Spec, encoding: Encoding) -> "LeastSquares":
        # One wild value would drag a mean so far that the other rows lose their digits.
        middle = weighted_mean if spec["loss"] == "squared" else weighted_median
        return cls(sample, spec, encoding, middle(sample.numbers, sample.mass) if encoding.has_intercept else 0.0)

    @cached_property
    def design(self) -> Design:
        return self.encoding.design(self.sample.table.features, self.sample.rows)

    @cached_property
    def target(self) -> Floats:
        return self.sample.numbers - self.centre

    @cached_property
    def shares(self) -> Floats:
        return np.asarray(self.sample.mass / self.sample.mass.sum())

    @cached_property
    def triangle(self) -> Floats:
        """The R of [X y], under weights that sum to 1."""
        return (
            triangulate(self.design, self.target, self.shares) if self.known_triangle is None else self.known_triangle
        )

    @property
    def n_terms(self) -> int:
        return len(self.triangle) - 1

    @cached_property
    def _reduced(self) -> tuple[Flags, Floats]:
        if self.spec["l1"] or (self.known_triangle is not None and not self.spec["l2"]):
            return np.ones(self.n_terms, dtype=bool), self.triangle
        most = self.n_terms if self.spec["l2"] else len(self.sample)
        return independent_by_qr(self._with_ridge(self.triangle), self.encoding.offsets(), most)

    @property
    def free(self) -> Flags:
        return self._reduced[0]

    @cached_property
    def coordinates(self) -> Coordinates:
        return Coordinates.of(self.encoding, self.free, self.spec)

    @property
    def freedom(self) -> int:
        return self.sample.size - int(self.free.sum())

    @property
    def spread(self) -> float:
        """The target's deviation about `centre`."""
        return float(np.hypot.reduce(np.abs(self.triangle[:, -1])))

    @property
    def no_error(self) -> str | None:
        return PENALISED if is_penalised(self.spec) else NO_RESIDUALS if self.freedom < 1 else None

    def residuals(self, coefficients: Floats) -> Floats:
        return np.asarray(self.target - self.design.times(coefficients)[:, 0])

    def distance(self, coefficients: Floats, others: Floats) -> float:
        """Between their fitted values, as a root mean square."""
        return float(np.linalg.norm(self.triangle[:, :-1] @ (coefficients - others)))

    def objective(self) -> Objective:
        return Objective(self.coordinates, _squared_loss(self.triangle))

    def solve(self) -> Solution:
        if self.spec["l1"]:
            lasso = self._lasso(self.triangle)
            return Solution(
                coefficients=self.coordinates.to_terms(lasso.point),
                free=self.free,
                count_parameters=lasso.count_parameters,
                std_errors=PENALISED,
                convergence=lasso.convergence,
                notices=[*lasso.warn_of_ties(self.encoding.terms), *warn_of_stopping(lasso.convergence, "The lasso")],
            )
        coefficients = self._substitute(self._reduced[1])
        solution = Solution(
            coefficients=coefficients,
            free=self.free,
            count_parameters=self._count_parameters,
            std_errors=lambda: self.std_errors(self.residual_length(coefficients)),
            method="student_t",
        )
        if is_robust(self.spec, self.sample):
            solution = replace(solution, std_errors=self._sandwich_errors, method="student_t_sandwich")
        return replace(solution, std_errors=self.no_error) if self.no_error else solution

    @cached_property
    def sandwich(self) -> LinearSandwich | None:
        """None for an exact fit."""
        coefficients = self._substitute(self._reduced[1])
        if not self.residual_length(coefficients):
            return None
        residuals = self.residuals(coefficients)
        return LinearSandwich.of(self.design, self.free, self.encoding.offsets(), self.sample, residuals)

    def _sandwich_errors(self) -> Floats:
        if self.sandwich is None:
            return self.std_errors(0)
        return self.sandwich.std_errors(self.encoding.to_data_units())[:, None]

    def reweighted(self, weights: Floats) -> Floats:
        """The coefficients with each row's weight multiplied, and the penalties as they are."""
        triangle = triangulate(self.design, self.target, self.shares * weights)
        if self.spec["l1"]:
            return self.coordinates.to_terms(self._lasso(triangle).point)
        return self._substitute(square_r(self._with_ridge(triangle)[:, np.append(self.free, True)]))

    def leverages(self) -> Floats:
        """The diagonal of the hat matrix."""
        inverse = np.zeros((self.n_terms, int(self.free.sum())))
        inverse[self.free] = linalg.solve_triangular(self._reduced[1][:-1, :-1], np.eye(inverse.shape[1]))
        leverages = np.empty(len(self.design))
        for start in range(0, len(self.design), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            block = np.zeros((len(leverages[rows]), self.n_terms))
            self.design.fill(rows, block)
            leverages[rows] = np.square(block @ inverse).sum(axis=1) * self.shares[rows]
        return leverages

    def std_errors(self, residual_length: float) -> Floats:
        """For residuals with this root mean square."""
        to_units = self.encoding.to_data_units()[:, self.free]
        spread = linalg.solve_triangular(self._reduced[1][:-1, :-1], to_units.T, trans="T", check_finite=False)
        lengths = np.hypot.reduce(np.abs(spread), axis=0)
        return np.asarray(lengths * residual_length / np.sqrt(float(self.freedom)))[:, None]

    def residual_length(self, coefficients: Floats) -> float:
        """Zero for an exact fit, whose residuals are rounding: a test against those would be a toss of a coin."""
        length = float(np.hypot.reduce(np.abs(self.triangle @ np.append(coefficients, -1))))
        return length if length > self.rounding(coefficients) else 0.0

    def rounding(self, coefficients: Floats) -> float:
        """The size of the residuals that rounding alone would leave."""
        parts = np.abs(coefficients[:, 0]) * np.linalg.norm(self.triangle[:, :-1], axis=0)
        of_inputs = np.finfo(float).eps * (abs(self.centre) + parts @ self.encoding.offsets())
        return float(of_inputs + QR_ROUNDING * parts.sum())

    def _with_ridge(self, triangle: Floats) -> Floats:
        """A ridge is least squares with one more row a term, which pulls its coefficient to zero."""
        if not self.spec["l2"]:
            return triangle
        ridge = np.sqrt(np.append(self.spec["l2"] * self.encoding.variances(), 0))
        return square_r(np.vstack([np.diag(ridge), triangle]))

    def _substitute(self, triangle: Floats) -> Floats:
        coefficients = np.zeros((self.n_terms, 1))
        coefficients[self.free, 0] = substitute(triangle)
        return coefficients

    def _lasso(self, triangle: Floats) -> Lasso:
        gram = triangle[:, :-1].T @ triangle[:, :-1]
        objective = Objective(self.coordinates, _squared_loss(triangle))
        return minimise_with_l1(objective, lambda _: gram, np.zeros(self.n_terms))

    def _count_parameters(self) -> float:
        if not self.spec["l2"]:
            return float(self.free.sum())
        factor = self._reduced[1][:, :-1]
        return effective_parameters(factor.T @ factor, np.diag(self.spec["l2"] * self.encoding.variances()[self.free]))


def _squared_loss(triangle: Floats) -> MeanLoss:
    def mean_loss(coefficients: Floats) -> tuple[float, Floats]:
        errors = triangle @ np.append(coefficients, -1)
        return float(errors @ errors / 2), (errors @ triangle)[:-1, None]

    return mean_loss
