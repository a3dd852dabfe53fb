"""Finds a logistic or Poisson fit's coefficients, with either solver."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Floats, Ints
from foldwise.core.features.encoding import Encoding
from foldwise.core.models.glm.basis import find_basis
from foldwise.core.models.glm.coefficients import PENALISED, UNFINISHED
from foldwise.core.models.glm.curvature import effective_parameters
from foldwise.core.models.glm.descent import NEGLIGIBLE_LIKELIHOOD, descend, scatter, warn_of_descent
from foldwise.core.models.glm.lasso import minimise_with_l1
from foldwise.core.models.glm.newton import Likelihood, LogLoss, minimise
from foldwise.core.models.glm.objective import Coordinates, Objective
from foldwise.core.models.glm.options import GRADIENT_DESCENT
from foldwise.core.models.glm.sandwich import deviations, is_robust, likelihood_sandwich
from foldwise.core.models.glm.separation import Identification, identify
from foldwise.core.models.glm.solution import Solution, warn_of_stopping
from foldwise.core.models.protocol import Convergence, Spec
from foldwise.core.resampling.sample import Sample
from foldwise.errors import Notice
from foldwise.wording import quote_all


def solve_log_odds(sample: Sample, spec: Spec, codes: Ints, encoding: Encoding) -> Solution:
    """`codes` number the sample's classes from 0, without gaps."""
    design, n_classes = encoding.design(sample.table.features, sample.rows), int(codes.max()) + 1
    every_term = np.ones(design.n_terms, dtype=bool)
    if n_classes == 1:
        return Solution(
            coefficients=np.zeros((design.n_terms, 0)), free=every_term, count_parameters=lambda: 0, std_errors=""
        )
    none = np.zeros((design.n_terms,) * 2)
    plain = LogLoss(
        design=design, mass=sample.mass, free=every_term, penalties=none, n_outputs=n_classes - 1, classes=codes
    )
    return maximise(plain, encoding, spec, sample)


def maximise(plain: Likelihood, encoding: Encoding, spec: Spec, sample: Sample) -> Solution:
    """`plain` has every term free, and no penalty."""
    solution = _by_lasso(plain, encoding, spec) if spec["l1"] else _by_newton(plain, encoding, spec, sample)
    return _by_descent(plain, encoding, spec, sample, solution) if spec["solver"] == GRADIENT_DESCENT else solution


def _objective(plain: Likelihood, coordinates: Coordinates) -> Objective:
    total = plain.mass.sum()

    def mean_loss(coefficients: Floats) -> tuple[float, Floats]:
        loss, fitted = plain.evaluate(coefficients)
        return loss / total, plain.unflatten(plain.gradient(coefficients, fitted)) / total

    return Objective(coordinates, mean_loss)


def _by_lasso(plain: Likelihood, encoding: Encoding, spec: Spec) -> Solution:
    on, shares = Coordinates.of(encoding, plain.free, spec, plain.n_outputs), plain.mass / plain.mass.sum()
    lasso = minimise_with_l1(
        _objective(plain, on),
        lambda coefficients: plain.information(plain.evaluate(coefficients)[1], shares),
        on.from_terms(plain.start()),
    )
    return Solution(
        coefficients=on.to_terms(lasso.point),
        free=plain.free,
        count_parameters=lasso.count_parameters,
        std_errors=PENALISED,
        convergence=lasso.convergence,
        notices=[*lasso.warn_of_ties(encoding.terms), *warn_of_stopping(lasso.convergence, "Newton's method")],
    )


@np.errstate(over="ignore", invalid="ignore")
def _by_newton(plain: Likelihood, encoding: Encoding, spec: Spec, sample: Sample) -> Solution:
    penalties = spec["l2"] * sample.mass.sum() * encoding.variances()
    basis = find_basis(plain.design, sample.mass, penalties, encoding.offsets())
    free, to_terms = basis.free, basis.to_terms
    objective = replace(plain, design=basis.design, free=free, penalties=to_terms.T * penalties @ to_terms)
    result = minimise(objective)
    identification = identify(objective, result)
    # From the fitted vector to the coefficients in the data's units, output by output.
    to_units = linalg.block_diag(*[encoding.to_data_units() @ to_terms[:, free]] * plain.n_outputs)
    runs_off = identification.runs_off(to_units).reshape(plain.n_outputs, -1).T
    way = Convergence(result.converged, "tolerance" if result.converged else "step_limit", result.losses)

    def count_parameters() -> float:
        if not spec["l2"]:
            return float(free.sum() * plain.n_outputs)
        information = objective.information(result.fitted, objective.mass)
        return effective_parameters(information + objective.stiffness, objective.stiffness)

    std_errors = partial(_std_errors, objective, result.fitted, identification, to_units, sample, spec)
    separating = [encoding.terms[index] for index in np.flatnonzero(runs_off.any(axis=1))]
    is_separated = identification.is_separated
    return Solution(
        coefficients=to_terms @ result.coefficients,
        free=free,
        count_parameters=count_parameters,
        std_errors=PENALISED if spec["l2"] else std_errors if result.converged else UNFINISHED,
        method="wald_sandwich" if is_robust(spec, sample) else "wald",
        convergence=replace(way, converged=False, reason="separation") if is_separated else way,
        notices=[*[_warn_of_separation(plain, separating)] * is_separated, *warn_of_stopping(way, "Newton's method")],
        runs_off=runs_off if is_separated else None,
        fitted=result.fitted if basis.design is plain.design else None,
    )


def _by_descent(plain: Likelihood, encoding: Encoding, spec: Spec, sample: Sample, exact: Solution) -> Solution:
    """Held against the exact solution, which has also found what is collinear or separated."""
    assert exact.convergence is not None
    on = Coordinates.of(encoding, exact.free, spec, plain.n_outputs)
    starts = scatter(on.from_terms(plain.start()), 1, spec["descent"]["restarts"], sample.seed)
    point, way = descend(_objective(plain, on), starts, spec["descent"], 1)
    excess = min(way.losses) - exact.convergence.losses[-1]
    notices = warn_of_descent(way, excess if excess * sample.size > NEGLIGIBLE_LIKELIHOOD else None)
    if exact.runs_off is not None and way.reason != "diverged":
        way = replace(way, converged=False, reason="separation")
    return replace(
        exact,
        coefficients=on.to_terms(point),
        fitted=None,
        std_errors=UNFINISHED if notices and callable(exact.std_errors) else exact.std_errors,
        convergence=way,
        notices=[*exact.notices, *notices],
    )


def _std_errors(
    objective: Likelihood,
    fitted: Floats,
    identification: Identification,
    to_units: Floats,
    sample: Sample,
    spec: Spec,
) -> Floats:
    covariance = identification.covariance(objective.information(fitted, objective.mass))
    if is_robust(spec, sample):
        errors = likelihood_sandwich(objective, fitted, covariance, sample, to_units)
    else:
        # Weights are relative, so they are taken at a mean of 1.
        errors = deviations(to_units, covariance * (sample.mass.sum() / sample.size))
    return np.asarray(errors.reshape(objective.n_outputs, -1).T)


def _warn_of_separation(objective: Likelihood, terms: list[str]) -> Notice:
    cause, predicted = objective.separation
    return Notice(
        "separation",
        f"{cause}, so these terms have no finite estimate: {quote_all(terms)}. The model still predicts, with "
        f"{predicted} for such rows. Set a small `l2`, such as 0.0001, to keep them finite.",
    )
