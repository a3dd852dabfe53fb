"""Gradient descent, with a proximal step for the l1 penalty."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.models.glm.objective import Objective
from foldwise.core.models.protocol import Convergence, Spec
from foldwise.core.seeds import Seed
from foldwise.errors import Notice

# An adaptive step is now and then a short one, so one idle step is no sign of the end.
PATIENCE = 5
HALVINGS = 60
BLOWN_UP = 1e6
# A fit is as good as the optimum within this much log-likelihood: a tenth of a standard error.
NEGLIGIBLE_LIKELIHOOD = 0.005


def scatter(start: Floats, unit: float, restarts: int, seed: Seed) -> Iterator[Floats]:
    """The start, then random points about it."""
    random = seed.stream("restarts")
    yield start
    for _ in range(restarts):
        yield start + unit * random.standard_normal(len(start))


def descend(objective: Objective, starts: Iterable[Floats], options: Spec, unit: float) -> tuple[Floats, Convergence]:
    """The lowest point reached from any start, and the way there. Moves are measured in `unit`s."""
    ends = [_descend_from(start, objective, options, unit) for start in starts]
    lowest = [min(way.losses) for _, way in ends]
    point, way = ends[int(np.argmin(lowest))]
    return point, replace(way, restart_losses=lowest if len(ends) > 1 else None)


@np.errstate(all="ignore")
def _descend_from(point: Floats, objective: Objective, options: Spec, unit: float) -> tuple[Floats, Convergence]:
    is_adaptive, rate = options["step"] == "adaptive", options["learning_rate"]
    loss, gradient = objective.evaluate(point)
    losses, best, lowest, idle, reason = [loss], point, loss, 0, "step_limit"
    for _ in range(options["max_steps"]):
        for _ in range(HALVINGS):
            ahead = point - rate * gradient
            trial = np.sign(ahead) * np.maximum(np.abs(ahead) - rate * objective.coordinates.l1, 0)
            trial_loss, trial_gradient = objective.evaluate(trial)
            move = trial - point
            if not is_adaptive or trial_loss <= loss - 1e-4 * (move @ move) / rate:
                break
            rate /= 2
        else:
            reason = "no_improvement"
            break
        if np.isfinite(trial_loss):
            losses.append(trial_loss)
        if not trial_loss <= BLOWN_UP * losses[0]:
            return best, Convergence(False, "diverged", losses)
        if is_adaptive:
            rate = _next_rate(move, trial_gradient - gradient, rate)
        idle = idle + 1 if abs(loss - trial_loss) <= options["tolerance"] * loss else 0
        point, loss, gradient = trial, trial_loss, trial_gradient
        if loss <= lowest:
            best, lowest = point, loss
        if idle == PATIENCE or np.linalg.norm(move) <= options["min_move"] * unit:
            reason = "no_improvement" if idle == PATIENCE else "small_move"
            break
    # A loss that cannot blow up swings instead.
    if loss > lowest + 1e-6 * losses[0]:
        reason = "diverged"
    return best, Convergence(reason in ("no_improvement", "small_move"), reason, losses)


def _next_rate(move: Floats, turn: Floats, rate: float) -> float:
    """Barzilai and Borwein's two estimates of the inverse curvature; the shorter where they disagree."""
    along = float(move @ turn)
    long, short = (move @ move) / along if along else 0.0, along / (turn @ turn)
    estimate = float(short if short < long / 2 else long)
    return estimate if 0 < estimate < np.inf else min(2 * rate, 1e100)


def warn_of_descent(way: Convergence, excess: float | None) -> list[Notice]:
    """`excess` is how far the loss ended above the exact solver's, where the two fits differ noticeably."""
    steps = len(way.losses) - 1
    if way.reason == "diverged":
        message = (
            f"Gradient descent diverged: its steps overshoot, and the loss rose. The model is the best point of its "
            f'{steps:,} steps, not the optimum. Lower `learning_rate`, or set `step` to "adaptive".'
        )
        return [Notice("not_converged", message)]
    above = f", with a loss {excess:.3g} above the optimum" if excess is not None else ""
    if not way.converged:
        message = f"Gradient descent reached its limit of {steps:,} steps{above}."
        return [Notice("not_converged", f"{message} Raise `max_steps`, or leave `solver` and `descent` out.")]
    message = (
        f"Gradient descent stopped after {steps:,} steps{above}. Lower `tolerance` and `min_move`, or leave "
        "`solver` and `descent` out."
    )
    return [Notice("short_of_optimum", message)] if above else []
