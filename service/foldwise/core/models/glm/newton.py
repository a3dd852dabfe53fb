"""Newton's method for the log loss of two or more classes. The first class is the reference."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Flags, Floats, Ints
from foldwise.core.features.design import Design
from foldwise.core.lazy import cached_property
from foldwise.core.models.glm.curvature import solve_damped
from foldwise.core.models.glm.kernels import softmax_loss, weigh_residuals

MAX_STEPS = 100
HALVINGS = 12
CAUTIONS = (0, 1e-12, 1e-9, 1e-6, 1e-3, 1, 1e3)
# Stop when a step promises less than this share of the lightest row's weight. Separated rows gain
# one unit of log odds a step, so they end with about this probability of any other class.
TOLERANCE = 1e-9


def softmax(log_odds: Floats) -> Floats:
    """Probabilities, for rows × all classes but the reference."""
    return log_loss(log_odds, np.empty(0, dtype=np.int64), np.empty(0))[1]


def log_loss(log_odds: Floats, classes: Ints, mass: Floats) -> tuple[float, Floats]:
    """The total, and the probabilities."""
    probabilities = np.empty((len(log_odds), log_odds.shape[1] + 1))
    return softmax_loss(log_odds, classes, mass, probabilities), probabilities


@dataclass(frozen=True, eq=False)
class LogLoss:
    """The total weighted log loss, plus half the quadratic form of `coupling` ⊗ `penalties`.

    Coefficients are terms × classes; vectors and matrices over them run class by class, and cover the
    `free` terms alone.
    """

    design: Design
    classes: Ints
    n_classes: int
    mass: Floats
    free: Flags
    penalties: Floats

    @cached_property
    def coupling(self) -> Floats:
        # Beyond two classes, the penalty is on coefficients about their mean over classes, so that
        # the choice of the reference changes no prediction.
        return np.eye(self.n_classes - 1) - (1 / self.n_classes if self.n_classes > 2 else 0)

    def start(self) -> Floats:
        """The coefficients of the best constant prediction."""
        support = np.bincount(self.classes, self.mass)
        coefficients = np.zeros((self.design.n_terms, self.n_classes - 1))
        coefficients[: self.design.has_intercept] = np.log(support[1:] / support[0])
        return coefficients

    @property
    def stiffness(self) -> Floats:
        """The penalty's curvature."""
        return np.asarray(np.kron(self.coupling, self.penalties[np.ix_(self.free, self.free)]))

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        loss, probabilities = log_loss(self.design.times(coefficients), self.classes, self.mass)
        return float(loss + np.sum(coefficients * self._pull(coefficients)) / 2), probabilities

    def residuals(self, probabilities: Floats, weights: Floats) -> Floats:
        residuals = np.empty((len(weights), self.n_classes - 1))
        weigh_residuals(probabilities, self.classes, weights, residuals)
        return residuals

    def gradient(self, coefficients: Floats, probabilities: Floats) -> Floats:
        slopes = self.design.transposed_times(self.residuals(probabilities, self.mass))
        return self.flatten(slopes + self._pull(coefficients))

    def information(self, probabilities: Floats, weights: Floats) -> Floats:
        """The loss's curvature, without the penalty."""
        if self.n_classes == 2:
            by_row = probabilities[:, 0] * probabilities[:, 1]
            return self._gram(np.multiply(by_row, weights, out=by_row))
        return self.block_gram(probabilities[:, 1:], -weights, weights[:, None] * probabilities[:, 1:])

    def block_gram(self, factors: Floats, weights: Floats, diagonal: Floats | None = None) -> Floats:
        """Block (a, b) is X' diag(weights × factor a × factor b, plus `diagonal` a where a = b) X."""
        size, n_blocks = int(self.free.sum()), self.n_classes - 1
        blocks = np.empty((n_blocks, size, n_blocks, size))
        for a in range(n_blocks):
            for b in range(a + 1):
                by_row = weights * factors[:, a] * factors[:, b]
                if a == b and diagonal is not None:
                    by_row += diagonal[:, a]
                blocks[a, :, b] = blocks[b, :, a] = self._gram(by_row)
        return blocks.reshape(n_blocks * size, n_blocks * size)

    def flatten(self, coefficients: Floats) -> Floats:
        return coefficients[self.free].T.ravel()

    def unflatten(self, vector: Floats) -> Floats:
        coefficients = np.zeros((len(self.free), self.n_classes - 1))
        coefficients[self.free] = vector.reshape(self.n_classes - 1, -1).T
        return coefficients

    def _gram(self, weights: Floats) -> Floats:
        gram = self.design.gram(weights)
        return gram if self.free.all() else gram[np.ix_(self.free, self.free)]

    def _pull(self, coefficients: Floats) -> Floats:
        return self.penalties @ coefficients @ self.coupling


@dataclass(frozen=True, eq=False)
class NewtonResult:
    coefficients: Floats
    probabilities: Floats
    last_step: Floats
    losses: list[float]
    converged: bool


def minimise(objective: LogLoss) -> NewtonResult:
    coefficients = objective.start()
    stiffness = objective.stiffness
    tolerance = TOLERANCE * max(objective.mass.min(), 1e-4 * objective.mass.mean())
    loss, probabilities = objective.evaluate(coefficients)
    first_curvature = curvature = objective.information(probabilities, objective.mass) + stiffness
    losses, converged, step = [loss], False, np.zeros_like(coefficients)
    while len(losses) <= MAX_STEPS:
        gradient = objective.gradient(coefficients, probabilities)
        # A long step can leave rows so sure of a wrong class that they have slope but no curvature.
        # Newton's direction is then useless, until some of the first curvature is mixed in.
        for caution in CAUTIONS:
            direction = -solve_damped(curvature + caution * first_curvature, gradient)
            converged = not caution and bool(abs(gradient @ direction) < tolerance)
            step = objective.unflatten(direction)
            if (reached := _descend(objective, coefficients, step, loss)) or converged:
                break
        if reached:
            coefficients, loss, probabilities = reached
            losses.append(loss)
        if converged or not reached:
            break
        curvature = objective.information(probabilities, objective.mass) + stiffness
    total = float(objective.mass.sum())
    return NewtonResult(coefficients, probabilities, step, [loss / total for loss in losses], converged)


@np.errstate(over="ignore", invalid="ignore")
def _descend(objective: LogLoss, start: Floats, step: Floats, loss: float) -> tuple[Floats, float, Floats] | None:
    """The coefficients, loss and probabilities after the longest of some shares of the step that does no harm."""
    for share in 0.5 ** np.arange(HALVINGS):
        trial_loss, probabilities = objective.evaluate(start + share * step)
        # Near the end a step gains less than the sum's rounding, and is still right.
        if trial_loss <= loss * (1 + 1e-13):
            return start + share * step, trial_loss, probabilities
    return None
