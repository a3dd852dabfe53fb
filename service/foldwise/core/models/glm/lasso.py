"""Minimises an objective that has an l1 penalty, with exact zeros."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.models.glm import kernels
from foldwise.core.models.glm.curvature import effective_parameters, in_flat_directions, solve_damped
from foldwise.core.models.glm.objective import Coordinates, Objective
from foldwise.core.models.protocol import Convergence
from foldwise.errors import Notice
from foldwise.wording import quote_all

MAX_STEPS = 100
ROUNDS = 200
SWEEPS_A_ROUND = 10
TOLERANCE = 1e-14


@dataclass(frozen=True, eq=False)
class Lasso:
    """The optimum, with the gradient and the curvature of the objective's smooth part there."""

    coordinates: Coordinates
    point: Floats
    gradient: Floats
    curvature: Floats
    convergence: Convergence

    def count_parameters(self) -> float:
        active = np.flatnonzero((self.point != 0) | (self.coordinates.l1 == 0))
        return effective_parameters(self.curvature[np.ix_(active, active)], np.diag(self.coordinates.l2[active]))

    def warn_of_ties(self, terms: Sequence[str]) -> list[Notice]:
        """The optimum is not unique where collinear terms all pull as hard as the penalty allows."""
        l1, tied = self.coordinates.l1, np.zeros(len(terms), dtype=bool)
        pulling = (np.abs(self.gradient) >= l1 * (1 - 1e-6)) & (l1 > 0)
        for block, pulls in enumerate(pulling.reshape(-1, len(terms))):
            places = block * len(terms) + np.flatnonzero(pulls)
            tied[pulls] |= in_flat_directions(self.curvature[np.ix_(places, places)])
        message = (
            f"These terms repeat one another, so `l1` alone does not settle how they share their effect: "
            f"{quote_all(compress(terms, tied))}. `exclude` the columns that repeat others, or add a small `l2`."
        )
        return [Notice("collinear_features", message)] if tied.any() else []


def minimise_with_l1(objective: Objective, curvature_at: Callable[[Floats], Floats], point: Floats) -> Lasso:
    """Newton's method, in which each step solves a lasso. `curvature_at` takes the terms' coefficients."""
    on = objective.coordinates
    loss, gradient = objective.evaluate(point)
    losses = [loss]
    for _ in range(MAX_STEPS):
        curvature = on.curvature(curvature_at(on.to_terms(point)))
        step = _solve_quadratic(curvature, gradient, on.l1, point, TOLERANCE * loss) - point
        promised = -(gradient @ step + on.l1 @ (np.abs(point + step) - np.abs(point)))
        for share in 0.5 ** np.arange(30):
            trial_loss, trial_gradient = objective.evaluate(point + share * step)
            if trial_loss <= loss * (1 + 1e-13):
                point, loss, gradient = point + share * step, trial_loss, trial_gradient
                losses.append(loss)
                break
        if promised <= 10 * TOLERANCE * losses[0]:
            return Lasso(on, point, gradient, curvature, Convergence(True, "tolerance", losses))
    return Lasso(on, point, gradient, curvature, Convergence(False, "step_limit", losses))


def _solve_quadratic(curvature: Floats, slope: Floats, l1: Floats, start: Floats, negligible: float) -> Floats:
    """Coordinate descent finds which coordinates are not zero; alone it would crawl along correlated ones."""
    curvature, point = np.ascontiguousarray(curvature), start.copy()

    def height(at: Floats) -> float:
        move = at - start
        return float(move @ (slope + curvature @ move / 2) + l1 @ (np.abs(at) - np.abs(start)))

    level = 0.0
    for _ in range(ROUNDS):
        gradient = slope + curvature @ (point - start)
        kernels.sweep(curvature, l1, SWEEPS_A_ROUND, point, gradient)
        point = min(_slide(curvature, gradient, l1, point), point, key=height)
        level, before = height(point), level
        if before - level <= negligible:
            break
    return point


def _slide(curvature: Floats, gradient: Floats, l1: Floats, point: Floats) -> Floats:
    """To the lowest point with the same signs; a coordinate that reaches zero on the way stays there."""
    point, gradient = point.copy(), gradient.copy()
    for _ in range(SWEEPS_A_ROUND):
        active = np.flatnonzero((point != 0) | (l1 == 0))
        values = point[active]
        step = -solve_damped(curvature[np.ix_(active, active)], gradient[active] + l1[active] * np.sign(values))
        crosses = (l1[active] > 0) & (np.sign(values + step) != np.sign(values))
        reach = np.where(crosses, -values / np.where(crosses, step, 1), np.inf)
        share = min(reach.min(initial=1), 1)
        point[active] = np.where(reach <= share, 0, values + share * step)
        gradient += curvature[:, active] @ (point[active] - values)
        if not crosses.any():
            break
    return point
