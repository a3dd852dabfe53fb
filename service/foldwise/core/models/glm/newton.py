"""Newton's method for a likelihood, and the likelihood of classes."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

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
# A large sample starts from the fit to one row in so many, if those are at least so many in all, and for each term.
THINNING, FEWEST_THINNED, FEWEST_THINNED_A_TERM = 16, 5000, 50
# A step this short, in coefficients of standardised columns, leaves the curvature as it was for all that matters.
SHORT_STEP = 2e-3
NEARLY_VANISHED = 1e-5


def softmax(log_odds: Floats) -> Floats:
    """Probabilities, for rows × all classes but the reference."""
    return log_loss(log_odds, np.empty(0, dtype=np.int64), np.empty(0))[1]


def log_loss(log_odds: Floats, classes: Ints, mass: Floats) -> tuple[float, Floats]:
    """The total, and the probabilities."""
    probabilities = np.empty((len(log_odds), log_odds.shape[1] + 1))
    return softmax_loss(log_odds, classes, mass, probabilities), probabilities


@dataclass(frozen=True, eq=False, kw_only=True)
class Likelihood(ABC):
    """A total weighted loss under its canonical link, plus half the quadratic form of `coupling` ⊗ `penalties`.

    Coefficients are terms × outputs; vectors and matrices over them run output by output, and cover the
    `free` terms alone. What is `fitted` has a line for each row: its probabilities, or its mean.
    """

    # What a warning says of terms that run off to infinity: the cause, and what the model then predicts.
    separation: ClassVar[tuple[str, str]]
    # The fields that say what each row's outcome is.
    outcomes: ClassVar[tuple[str, ...]]

    design: Design
    mass: Floats
    free: Flags
    penalties: Floats
    n_outputs: int = 1

    @abstractmethod
    def start(self) -> Floats:
        """The coefficients that a solver starts from."""

    @abstractmethod
    def measure(self, linear: Floats) -> tuple[float, Floats]:
        """The total loss and what is fitted, for these values of the linear predictor."""

    @abstractmethod
    def residuals(self, fitted: Floats, weights: Floats) -> Floats:
        """The slope of each row's loss in its linear predictor, times its weight."""

    @abstractmethod
    def information(self, fitted: Floats, weights: Floats) -> Floats:
        """The loss's curvature, without the penalty."""

    @abstractmethod
    def leverages(self, fitted: Floats, reach: Floats) -> Floats:
        """Each row's curvature times its `reach`, which is rows × outputs × outputs."""

    @abstractmethod
    def remaining(self, fitted: Floats, last_step: Floats) -> Floats | None:
        """Even fitted values, with zero for those that the fit keeps pushing to zero. None if there are no such."""

    @property
    def tolerance(self) -> float:
        return float(TOLERANCE * max(self.mass.min(), 1e-4 * self.mass.mean()))

    @cached_property
    def coupling(self) -> Floats:
        # Beyond two classes, the penalty is on coefficients about their mean over classes, so that
        # the choice of the reference changes no prediction.
        return np.eye(self.n_outputs) - (1 / (self.n_outputs + 1) if self.n_outputs > 1 else 0)

    @property
    def stiffness(self) -> Floats:
        """The penalty's curvature."""
        return np.asarray(np.kron(self.coupling, self.penalties[np.ix_(self.free, self.free)]))

    def thinned(self) -> Self:
        """Of some of the rows. A slight ridge holds the terms that so few leave undetermined or separated."""
        some = slice(None, None, THINNING)
        by_row = {name: getattr(self, name)[some].copy() for name in ("mass", *self.outcomes)}
        penalties = self.penalties / THINNING + np.eye(len(self.penalties)) * self.mass.mean()
        return replace(self, design=self.design.take(some), penalties=penalties, **by_row)

    def evaluate(self, coefficients: Floats) -> tuple[float, Floats]:
        loss, fitted = self.measure(self.design.times(coefficients))
        return float(loss + np.sum(coefficients * self._pull(coefficients)) / 2), fitted

    def gradient(self, coefficients: Floats, fitted: Floats) -> Floats:
        slopes = self.design.transposed_times(self.residuals(fitted, self.mass))
        return self.flatten(slopes + self._pull(coefficients))

    def block_gram(self, factors: Floats, weights: Floats, diagonal: Floats | None = None) -> Floats:
        """Block (a, b) is X' diag(weights × factor a × factor b, plus `diagonal` a where a = b) X."""
        size, n_blocks = int(self.free.sum()), self.n_outputs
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
        coefficients = np.zeros((len(self.free), self.n_outputs))
        coefficients[self.free] = vector.reshape(self.n_outputs, -1).T
        return coefficients

    def _gram(self, weights: Floats) -> Floats:
        gram = self.design.gram(weights)
        return gram if self.free.all() else gram[np.ix_(self.free, self.free)]

    def _pull(self, coefficients: Floats) -> Floats:
        return self.penalties @ coefficients @ self.coupling


@dataclass(frozen=True, eq=False, kw_only=True)
class LogLoss(Likelihood):
    """Of two or more classes. The first is the reference, and each of the others is an output."""

    separation = ("Some rows are told apart perfectly, or all but", "probabilities near 0 or 1")
    outcomes = ("classes",)

    classes: Ints

    def start(self) -> Floats:
        support = np.bincount(self.classes, self.mass)
        coefficients = np.zeros((self.design.n_terms, self.n_outputs))
        coefficients[: self.design.has_intercept] = np.log(support[1:] / support[0])
        return coefficients

    def measure(self, linear: Floats) -> tuple[float, Floats]:
        return log_loss(linear, self.classes, self.mass)

    def residuals(self, fitted: Floats, weights: Floats) -> Floats:
        residuals = np.empty((len(weights), self.n_outputs))
        weigh_residuals(fitted, self.classes, weights, residuals)
        return residuals

    def information(self, fitted: Floats, weights: Floats) -> Floats:
        if self.n_outputs == 1:
            by_row = fitted[:, 0] * fitted[:, 1]
            return self._gram(np.multiply(by_row, weights, out=by_row))
        return self.block_gram(fitted[:, 1:], -weights, weights[:, None] * fitted[:, 1:])

    def leverages(self, fitted: Floats, reach: Floats) -> Floats:
        own = fitted[:, 1:, None]
        return np.asarray(own * (reach - own.swapaxes(1, 2) @ reach))

    def remaining(self, fitted: Floats, last_step: Floats) -> Floats | None:
        if not (fitted < NEARLY_VANISHED).any():
            return None
        rows = np.arange(len(self.classes))
        moves = np.column_stack([np.zeros(len(rows)), self.design.times(last_step)])
        vanished = have_vanished(fitted, moves - moves[rows, self.classes, None])
        vanished[rows, self.classes] = False
        return ~vanished / (~vanished).sum(axis=1, keepdims=True) if vanished.any() else None


def have_vanished(fitted: Floats, moves: Floats) -> Flags:
    """`moves` are what the last step did to the logarithms of the fitted values."""
    return (fitted < 1e-10) | ((moves < -0.01) & (fitted < NEARLY_VANISHED))


@dataclass(frozen=True, eq=False)
class NewtonResult:
    coefficients: Floats
    fitted: Floats
    last_step: Floats
    losses: list[float]
    converged: bool


class _Guess(NamedTuple):
    """What some of the rows say of a start. Their curvature serves for one step, which cannot be the last."""

    most_mean_loss: float
    curvature: Floats


def minimise(objective: Likelihood) -> NewtonResult:
    start, n_rows = objective.start(), len(objective.mass)
    if n_rows >= THINNING * max(FEWEST_THINNED, FEWEST_THINNED_A_TERM * start.size):
        some = objective.thinned()
        rough = _iterate(some, start)
        scale = objective.mass.sum() / some.mass.sum()
        guess = _Guess(rough.losses[0], (some.information(rough.fitted, some.mass) + some.stiffness) * scale)
        # Rows unlike any that it saw, such as outliers, can make that a worse start than the plain one.
        if (result := _iterate(objective, rough.coefficients, guess)).converged:
            return result
    return _iterate(objective, start)


def _iterate(objective: Likelihood, coefficients: Floats, guess: _Guess | None = None) -> NewtonResult:
    """With a `guess` the start is taken to be near the optimum, and it gives up if the loss says otherwise."""
    is_near, promised = guess is not None, 0.0
    stiffness, tolerance, total = objective.stiffness, objective.tolerance, float(objective.mass.sum())
    loss, fitted = objective.evaluate(coefficients)
    if guess and not loss <= guess.most_mean_loss * total:
        return NewtonResult(coefficients, fitted, np.zeros_like(coefficients), [loss / total], converged=False)
    curvature = guess.curvature if guess else objective.information(fitted, objective.mass) + stiffness
    first_curvature = curvature
    losses, converged, step = [loss], False, np.zeros_like(coefficients)
    while len(losses) <= MAX_STEPS:
        gradient, is_guessed = objective.gradient(coefficients, fitted), is_near and len(losses) == 1
        # A long step can leave rows so sure of a wrong class that they have slope but no curvature.
        # Newton's direction is then useless, until some of the first curvature is mixed in.
        for caution in CAUTIONS:
            direction = -solve_damped(curvature + caution * first_curvature, gradient)
            promise = abs(float(gradient @ direction))
            # Near the optimum promises shrink ever faster, so the last two bound the next, without a pass for it.
            is_last = is_near and promise * promise < promised * tolerance / 100
            converged = not (caution or is_guessed) and (promise < tolerance or is_last)
            step = objective.unflatten(direction)
            if (reached := _descend(objective, coefficients, step, loss)) or converged:
                break
        if reached:
            coefficients, loss, fitted = reached
            losses.append(loss)
        if converged or not reached:
            break
        promised = promise
        if is_guessed or not is_near or np.abs(step).max() > SHORT_STEP:
            curvature = objective.information(fitted, objective.mass) + stiffness
    return NewtonResult(coefficients, fitted, step, [loss / total for loss in losses], converged)


@np.errstate(over="ignore", invalid="ignore")
def _descend(objective: Likelihood, start: Floats, step: Floats, loss: float) -> tuple[Floats, float, Floats] | None:
    """The coefficients, loss and fitted values after the longest of some shares of the step that does no harm."""
    for share in 0.5 ** np.arange(HALVINGS):
        trial_loss, fitted = objective.evaluate(start + share * step)
        # Near the end a step gains less than the sum's rounding, and is still right.
        if trial_loss <= loss * (1 + 1e-13):
            return start + share * step, trial_loss, fitted
    return None
