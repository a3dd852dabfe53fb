"""Logistic regression for two or more classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import block_diag

from foldwise.core.arrays import Flags, Floats, Ints, finite_or_none
from foldwise.core.features.encoding import Encoding
from foldwise.core.models.basis import find_basis
from foldwise.core.models.coefficients import COLLINEAR, PENALISED, describe_coefficient, warn_of_collinear
from foldwise.core.models.newton import MAX_STEPS, LogLoss, NewtonResult, minimise, softmax
from foldwise.core.models.protocol import Coefficient, Convergence, Explanation, Model, Shape, Spec, State
from foldwise.core.models.separation import Identification, identify
from foldwise.core.models.specs import check_width
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features
from foldwise.errors import Notice
from foldwise.wording import quote_all

SEPARATED = "The classes are separated along this term, so it has no finite estimate."
UNFINISHED = "The fit did not converge, so it has no standard error."


@dataclass(frozen=True, eq=False)
class _Solution:
    objective: LogLoss
    result: NewtonResult
    identification: Identification
    # From the fitted vector to the coefficients in the data's units, class by class.
    to_units: Floats

    def runs_off(self) -> Flags:
        """Classes × terms."""
        return self.identification.runs_off(self.to_units).reshape(self.objective.n_classes - 1, -1)


@dataclass(eq=False)
class Logistic(Model):
    """`classes` are those that the training rows had; the others get probability zero."""

    kind = "logistic"

    encoding: Encoding
    n_classes: int
    classes: Ints
    coefficients: Floats
    solution: _Solution | None = None

    @classmethod
    def task_of(cls, spec: Spec) -> Task | None:
        return "classification"

    @classmethod
    def settle(cls, spec: Spec, shape: Shape) -> Spec:
        check_width(shape)
        return spec

    @classmethod
    def fit(cls, sample: Sample, spec: Spec) -> Self:
        encoding = Encoding.learn(sample)
        classes, codes = np.unique(sample.class_codes, return_inverse=True)
        if len(classes) == 1:
            return cls(encoding, sample.table.n_classes, classes, np.zeros((len(encoding.terms), 0)))
        design = encoding.design(sample.table.features, sample.rows)
        penalties = spec["l2"] * sample.mass.sum() * encoding.variances()
        basis = find_basis(design, sample.mass, penalties, encoding.offsets())
        free, to_terms = basis.free, basis.to_terms
        objective = LogLoss(basis.design, codes, len(classes), sample.mass, free, to_terms.T * penalties @ to_terms)
        result = minimise(objective)
        to_units = block_diag(*[encoding.to_data_units() @ to_terms[:, free]] * (len(classes) - 1))
        solution = _Solution(objective, result, identify(objective, result), to_units)
        notices = [
            *encoding.warn_of_pooling(),
            *warn_of_collinear(encoding.terms, free),
            *_warn_of_solution(encoding.terms, solution),
        ]
        return cls(encoding, sample.table.n_classes, classes, to_terms @ result.coefficients, solution, notices=notices)

    def predict(self, features: Features, rows: Ints) -> Floats:
        probabilities = np.zeros((len(rows), self.n_classes))
        log_odds = self.encoding.linear_predictor(features, rows, self.coefficients)
        probabilities[:, self.classes] = softmax(log_odds)[0]
        return probabilities

    def warn_of_cells(self, features: Features, rows: Ints) -> list[Notice]:
        return self.encoding.warn_of_cells(features, rows)

    @np.errstate(all="ignore")
    def explain(self, sample: Sample, spec: Spec, positive: int | None, confidence: float) -> Explanation:
        solution = self.solution
        if solution is None:
            return Explanation([])
        objective, result = solution.objective, solution.result
        runs_off = solution.runs_off()
        estimates = (solution.to_units @ objective.flatten(result.coefficients)).reshape(runs_off.shape)
        described = self.classes[1:]
        if len(self.classes) == 2 and self.classes[0] == positive:
            estimates, described = -estimates, self.classes[:1]
        no_error = PENALISED if spec["l2"] else None if result.converged else UNFINISHED
        std_errors = estimates if no_error else _std_errors(solution, sample).reshape(runs_off.shape)
        method = "wald_sandwich" if np.ptp(sample.weights) else "wald"

        def describe(block: int, index: int) -> Coefficient:
            term, label = self.encoding.terms[index], sample.labels[described[block]]
            if not objective.free[index] or runs_off[block, index]:
                return Coefficient(term, label, None, undefined=SEPARATED if objective.free[index] else COLLINEAR)
            estimate = float(estimates[block, index])
            if no_error:
                return Coefficient(term, label, finite_or_none(estimate), undefined=no_error)
            return describe_coefficient(term, label, estimate, float(std_errors[block, index]), confidence, method)

        separated = solution.identification.is_separated
        reason = "separation" if separated else "tolerance" if result.converged else "step_limit"
        return Explanation(
            [describe(*place) for place in np.ndindex(runs_off.shape)],
            convergence=Convergence(result.converged and not separated, reason, result.losses),
        )

    def to_state(self) -> State:
        return {
            "encoding": self.encoding.to_state(),
            "n_classes": self.n_classes,
            "classes": self.classes,
            "coefficients": self.coefficients,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        encoding = Encoding.from_state(state["encoding"])
        return cls(encoding, state["n_classes"], state["classes"], state["coefficients"])


def _std_errors(solution: _Solution, sample: Sample) -> Floats:
    objective, probabilities = solution.objective, solution.result.probabilities
    covariance = solution.identification.covariance(objective.information(probabilities, objective.mass))
    if np.ptp(sample.weights) == 0:
        covariance *= sample.mass[0] / sample.counts[0]
    else:
        # Relative weights are no counts, so the likelihood's own curvature will not do: the sandwich.
        scatter = objective.block_gram(objective.residuals(probabilities), sample.mass**2 / sample.counts)
        covariance = covariance @ scatter @ covariance
    # The units are taken out before squaring, which they might not survive.
    units = np.abs(solution.to_units).max(axis=1)
    combinations = solution.to_units / units[:, None]
    return np.asarray(units * np.sqrt(((combinations @ covariance) * combinations).sum(axis=1)))


def _warn_of_solution(terms: list[str], solution: _Solution) -> list[Notice]:
    notices = []
    if solution.identification.is_separated:
        separating = [terms[index] for index in np.flatnonzero(solution.runs_off().any(axis=0))]
        notices.append(
            Notice(
                "separation",
                f"Some rows are told apart perfectly, or all but, so these terms have no finite estimate: "
                f"{quote_all(separating)}. The model still predicts, with probabilities near 0 or 1 for "
                "such rows. Set a small `l2`, such as 0.0001, to keep them finite.",
            )
        )
    if not solution.result.converged:
        message = (
            f"Newton's method stopped short of the optimum after {len(solution.result.losses) - 1} of at most "
            f"{MAX_STEPS} steps. Set a small `l2`, or remove nearly collinear columns."
        )
        notices.append(Notice("not_converged", message))
    return notices
