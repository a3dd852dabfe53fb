"""Least squares and ridge regression, by QR on standardised columns."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import qr, solve_triangular

from foldwise.core.arrays import Flags, Floats, Ints, finite_or_none, weighted_mean
from foldwise.core.features.design import Design
from foldwise.core.features.encoding import Encoding
from foldwise.core.models.coefficients import COLLINEAR, PENALISED, describe_coefficient, warn_of_collinear
from foldwise.core.models.protocol import Coefficient, Explanation, Model, Shape, Spec, State
from foldwise.core.models.rank import independent_by_qr
from foldwise.core.models.specs import check_width
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice

BLOCK_ROWS = 4096
QR_ROUNDING = 1e-13
NO_RESIDUALS = "There are as many coefficients as rows, so nothing is left to estimate the error from."


@dataclass(frozen=True, eq=False)
class _Solution:
    independent: Flags
    # The R of the independent columns and the target; its last entry is the residuals' length.
    triangle: Floats


@dataclass(eq=False)
class Linear(Model):
    kind = "linear"

    encoding: Encoding
    coefficients: Floats
    solution: _Solution | None = None

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return "regression"

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        check_width(shape)
        return spec

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        encoding = Encoding.learn(sample)
        design = encoding.design(sample.table.features, sample.rows)
        centre = weighted_mean(sample.numbers, sample.mass)
        # A ridge is least squares with one more row a term, which pulls its coefficient to zero.
        ridge = np.sqrt(np.append(spec["l2"] * sample.mass.sum() * encoding.variances(), 0))
        triangle = _triangulate(design, sample.numbers - centre, np.sqrt(sample.mass), np.diag(ridge))
        most = design.n_terms if spec["l2"] else len(design)
        independent, triangle = independent_by_qr(triangle, encoding.offsets(), most)
        coefficients = np.zeros(design.n_terms)
        coefficients[independent] = solve_triangular(triangle[:-1, :-1], triangle[:-1, -1])
        coefficients[0] += centre
        notices = [*encoding.warn_of_pooling(), *warn_of_collinear(encoding.terms, independent)]
        return cls(encoding, coefficients, _Solution(independent, triangle), notices=notices)

    def predict(self, features: Features, rows: Ints) -> Floats:
        return self.encoding.linear_predictor(features, rows, self.coefficients[:, None])[:, 0]

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        return self.encoding.warn_of_cells(features, rows)

    @np.errstate(all="ignore")
    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        assert self.solution is not None
        independent, triangle = self.solution.independent, self.solution.triangle
        to_units = self.encoding.to_data_units()
        freedom = int(sample.counts.sum() - independent.sum())
        spread = solve_triangular(triangle[:-1, :-1], to_units[:, independent].T, trans="T")
        std_errors = np.hypot.reduce(np.abs(spread), axis=0) * self._residual_length() / np.sqrt(max(freedom, 1))
        no_error = PENALISED if spec["l2"] else NO_RESIDUALS if freedom < 1 else None

        def describe(index: int, estimate: float) -> Coefficient:
            term = self.encoding.terms[index]
            if not independent[index]:
                return Coefficient(term, None, None, undefined=COLLINEAR)
            if no_error:
                return Coefficient(term, None, finite_or_none(estimate), undefined=no_error)
            return describe_coefficient(
                term, None, estimate, float(std_errors[index]), confidence, "student_t", freedom
            )

        return Explanation([describe(*pair) for pair in enumerate((to_units @ self.coefficients).tolist())])

    def _residual_length(self) -> float:
        """Zero for an exact fit, whose residuals are rounding: a test against those would be a toss of a coin."""
        assert self.solution is not None
        independent, triangle = self.solution.independent, self.solution.triangle
        parts = np.abs(self.coefficients[independent]) * np.linalg.norm(triangle[:, :-1], axis=0)
        of_inputs = np.finfo(float).eps * (parts[0] + parts @ self.encoding.offsets()[independent])
        length = abs(float(triangle[-1, -1]))
        return length if length > of_inputs + QR_ROUNDING * parts[1:].sum() else 0.0

    def to_state(self) -> State:
        return {"encoding": self.encoding.to_state(), "coefficients": self.coefficients}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Encoding.from_state(state["encoding"]), state["coefficients"])


def _triangulate(design: Design, target: Floats, root_mass: Floats, triangle: Floats) -> Floats:
    """The R of `triangle` over the weighted [X y], a block of rows at a time to bound the memory."""
    width = len(triangle)
    for start in range(0, len(design), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        stack = np.zeros((width + len(target[rows]), width), order="F")
        stack[:width] = triangle
        block = stack[width:]
        design.fill(rows, block)
        block[:, -1] = target[rows]
        block *= root_mass[rows, None]
        triangle = qr(stack, mode="raw", overwrite_a=True, check_finite=False)[1]
    return triangle
