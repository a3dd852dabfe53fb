"""Huber's and Tukey's losses, by reweighted least squares. Each is half the squared error near zero."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.models.glm.coefficients import UNFINISHED
from foldwise.core.models.glm.least_squares import LeastSquares
from foldwise.core.models.glm.objective import Objective
from foldwise.core.models.glm.solution import Solution, warn_of_stopping
from foldwise.core.models.protocol import Convergence
from foldwise.core.sorting import weighted_median
from foldwise.errors import Notice

# The median absolute value of a standard normal.
NORMAL_MEDIAN = 0.6744897501960817
MAX_STEPS = 500
TOLERANCE = 1e-9
# Keeps a term determined when all of its rows are outliers.
LEAST_PULL = 1e-12
LEAST_SCALE = 1e-10
WEIGHTED = "A robust fit has no standard errors under unequal weights. Use `bootstraps`."
NO_SANDWICH = (
    'A robust loss has only classical standard errors. Set `standard_errors` to "classical", or use `bootstraps`.'
)
NO_SCALE = "Most rows are fitted exactly, so the residuals have no scale."


@dataclass(frozen=True)
class RobustLoss:
    """Functions of a residual's size in scales: the loss, its slope over that size, and its curvature."""

    value: Callable[[Floats], Floats]
    weight: Callable[[Floats], Floats]
    curvature: Callable[[Floats], Floats]


# Both constants keep 95% of least squares' efficiency on normal errors.
_HUBER, _TUKEY = 1.345, 4.685


def _inside(size: Floats) -> Floats:
    return np.asarray(np.minimum(size / _TUKEY, 1) ** 2)


LOSSES = {
    "huber": RobustLoss(
        lambda size: np.minimum(size, _HUBER) * (size - np.minimum(size, _HUBER) / 2),
        lambda size: _HUBER / np.maximum(size, _HUBER),
        lambda size: (size <= _HUBER).astype(float),
    ),
    "tukey": RobustLoss(
        lambda size: _TUKEY**2 / 6 * _inside(size) * (3 - 3 * _inside(size) + _inside(size) ** 2),
        lambda size: (1 - _inside(size)) ** 2,
        lambda size: (1 - _inside(size)) * (1 - 5 * _inside(size)),
    ),
}


@dataclass(frozen=True, eq=False)
class RobustFit:
    problem: LeastSquares
    loss: RobustLoss
    coefficients: Floats
    scale: float
    convergence: Convergence

    @classmethod
    def reweight(cls, problem: LeastSquares, loss: RobustLoss, coefficients: Floats) -> "RobustFit":
        """The scale is the residuals' median size, taken anew at each step."""
        residuals, path, converged = problem.residuals(coefficients), [coefficients], False
        scale = _scale_of(problem, residuals, coefficients)
        while not converged and len(path) <= MAX_STEPS:
            sizes = np.abs(residuals) / scale
            coefficients = problem.reweighted(np.maximum(loss.weight(sizes), LEAST_PULL / (1 + sizes)))
            residuals = problem.residuals(coefficients)
            scale = _scale_of(problem, residuals, coefficients)
            moved = problem.distance(coefficients, path[-1])
            converged = bool(moved <= TOLERANCE * scale + problem.rounding(coefficients))
            path.append(coefficients)
        fit = cls(problem, loss, coefficients, scale, Convergence(converged, "", []))
        # All at the final scale, so that they are values of one function.
        losses = [fit.objective().evaluate(problem.coordinates.from_terms(step))[0] for step in path]
        return replace(fit, convergence=Convergence(converged, "tolerance" if converged else "step_limit", losses))

    def objective(self) -> Objective:
        problem = self.problem

        def mean_loss(coefficients: Floats) -> tuple[float, Floats]:
            residuals = problem.residuals(coefficients)
            sizes = np.abs(residuals) / self.scale
            slopes = problem.design.transposed_times((-problem.shares * residuals * self.loss.weight(sizes))[:, None])
            return float(self.scale**2 * (problem.shares @ self.loss.value(sizes))), slopes

        return Objective(problem.coordinates, mean_loss)

    def solution(self, of_squares: Solution) -> Solution:
        notices = warn_of_stopping(self.convergence, "Reweighted least squares")
        no_error = self.problem.no_error or (WEIGHTED if self.problem.sample.is_weighted else None)
        no_error = no_error or (NO_SANDWICH if self.problem.spec["standard_errors"] == "robust" else None)
        if self.scale <= _least_scale(self.problem, self.coefficients):
            message = f"{NO_SCALE} Every other row counts as an outlier; if they are not, use the squared loss."
            no_error, notices = NO_SCALE, [*notices, Notice("zero_scale", message)]
        return replace(
            of_squares,
            coefficients=self.coefficients,
            std_errors=no_error or (self._std_errors if self.convergence.converged else UNFINISHED),
            method="student_t_huber",
            convergence=self.convergence,
            notices=notices,
            scale=self.scale,
        )

    def _std_errors(self) -> Floats:
        """Huber's (1973) first estimate, as in R's `rlm`."""
        problem = self.problem
        sizes = np.abs(problem.residuals(self.coefficients)) / self.scale
        curvatures = self.loss.curvature(sizes)
        mean = problem.shares @ curvatures
        variance = problem.shares @ (curvatures - mean) ** 2
        correction = 1 + problem.free.sum() / problem.sample.size * variance / mean**2
        pull = np.sqrt(problem.shares @ (sizes * self.loss.weight(sizes)) ** 2)
        return problem.std_errors(float(correction * self.scale * pull / mean))


def fit_robustly(problem: LeastSquares, coefficients: Floats) -> tuple[Floats, RobustFit]:
    """From least squares' `coefficients`. Also returns where the last search began: for Tukey's loss, Huber's fit."""
    fit = RobustFit.reweight(problem, LOSSES["huber"], coefficients)
    if problem.spec["loss"] == "huber":
        return coefficients, fit
    return fit.coefficients, RobustFit.reweight(problem, LOSSES["tukey"], fit.coefficients)


def through_random_rows(problem: LeastSquares, times: int) -> Iterator[Floats]:
    """Fits to a few rows each. Tukey's loss is flat far from the data, so a start must pass through some of them."""
    random, n_rows = problem.sample.seed.stream("restarts"), len(problem.target)
    for _ in range(times):
        weights = LEAST_PULL / (1 + np.abs(problem.target) / _typical(problem))
        few = random.choice(n_rows, min(int(problem.free.sum()), n_rows), replace=False)
        weights[few] = 1 / problem.shares[few] / len(few)
        yield problem.reweighted(weights)


def _typical(problem: LeastSquares) -> float:
    return weighted_median(np.abs(problem.target), problem.sample.counts.astype(np.float64)) or problem.spread or 1.0


def _least_scale(problem: LeastSquares, coefficients: Floats) -> float:
    return max(LEAST_SCALE * _typical(problem), 10 * problem.rounding(coefficients), 1e-150)


def _scale_of(problem: LeastSquares, residuals: Floats, coefficients: Floats) -> float:
    return max(weighted_median(np.abs(residuals), problem.shares) / NORMAL_MEDIAN, _least_scale(problem, coefficients))
