"""A random warm-up, then the points at which a Gaussian process expects most improvement."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np
from threadpoolctl import ThreadpoolController

from foldwise.core.arrays import Floats
from foldwise.core.search.acquisition import most_promising
from foldwise.core.search.dimensions import Choice
from foldwise.core.search.gaussian_process import Posterior, fit_kernel
from foldwise.core.search.protocol import Goal, Search, Trial
from foldwise.core.search.space import Space
from foldwise.core.seeds import random_stream

# The hyperparameters are fitted to this many trials at most; the process itself sees them all.
MOST_FITTED = 100
LEADS = 4
# A search has stalled when its last PATIENCE trials gained less than PROGRESS, in standard deviations of the targets.
PATIENCE = 5
PROGRESS = 0.01
# Every other trial then looks for a gain of at least this, which polishing the best point cannot give.
LEAP = 0.3

_blas_lock = threading.Lock()


@cache
def _blas() -> ThreadpoolController:
    # It finds only the libraries that are loaded, and one command defers scipy's.
    import_module("scipy.linalg")
    return ThreadpoolController()


def default_warmup(space: Space, trials: int) -> int:
    return min(max(5, 2 * len(space)), max(2, trials // 3), trials)


@dataclass(frozen=True)
class Bayesian(Search):
    trials: int
    warmup: int

    def most_trials(self, space: Space) -> int:
        return space.at_most(self.trials)

    def propose(self, goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
        if len(trials) < self.warmup:
            return self._warm_up(goal, trials, min(count, self.warmup - len(trials)))
        if len({trial.value for trial in trials if trial.status == "completed"}) < 2:
            # Nothing yet tells one point from another.
            return self._warm_up(goal, trials, count)
        with _one_blas_thread():
            return _guide(goal, trials, count)

    def _warm_up(self, goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
        """A Latin hypercube, in which each parameter is tried once in each of `warmup` parts of its range."""
        space, random = goal.space, random_stream(goal.seed, "warm-up")
        parts = np.column_stack([random.permutation(self.warmup) for _ in range(len(space))])
        design = space.from_shares((parts + random.random(parts.shape)) / self.warmup).tolist()
        taken, proposed = {trial.point for trial in trials}, []
        for number in range(len(trials), len(trials) + count):
            if number >= self.warmup or (point := tuple(design[number])) in taken:
                point = space.draw(random_stream(goal.seed, "further warm-up", replicate=number), taken)
            taken.add(point)
            proposed.append(Trial(point, "warmup"))
        return proposed


def _guide(goal: Goal, trials: Sequence[Trial], count: int) -> list[Trial]:
    space = goal.space
    answered = [trial for trial in trials if trial.status != "pending"]
    inputs = space.to_shares([trial.point for trial in answered])
    targets = _as_targets(np.array([goal.loss(trial) for trial in answered]))
    ranked = np.argsort(targets, kind="stable")
    fitted = ranked[np.linspace(0, len(ranked) - 1, min(len(ranked), MOST_FITTED)).astype(int)]
    unordered = np.array([isinstance(dimension, Choice) for dimension in space.dimensions.values()])
    kernel = fit_kernel(inputs[fitted], targets[fitted], unordered)
    known = Posterior(kernel, inputs, targets, np.full(len(targets), kernel.noise))
    stalled = _has_stalled(targets)

    taken, proposed = {trial.point for trial in trials}, []
    pending = [trial.point for trial in trials if trial.status == "pending"]
    for number in range(len(trials), len(trials) + count):
        posterior = known.believing(space.to_shares(pending))
        to_beat = posterior.lowest_mean() - (LEAP if stalled and number % 2 else 0)
        random = random_stream(goal.seed, "guided search", replicate=number)
        point = most_promising(space, posterior, to_beat, inputs[ranked[:LEADS]], taken, random)
        taken.add(point)
        pending.append(point)
        proposed.append(Trial(point, "guided"))
    return proposed


def _has_stalled(targets: Floats) -> bool:
    return len(targets) > PATIENCE and targets[:-PATIENCE].min() - targets.min() < PROGRESS


def _as_targets(losses: Floats) -> Floats:
    """Standardised, with the bad half drawn in so that one diverged trial does not flatten all the others."""
    finite = np.isfinite(losses)
    # A failed trial counts as the worst so far, which steers the search away from where trials fail.
    losses = np.where(finite, losses, losses[finite].max()) / np.abs(losses[finite]).max()
    excess = losses - losses.min()
    typical = max(float(np.median(excess[excess > 0])), 1e-300)
    # The good half keeps its own scale, since a logarithm there would make a smooth optimum look like a spike.
    relative = np.minimum(excess / typical, 100)
    targets = np.minimum(relative, 1) + np.log(np.maximum(relative, 1))
    return np.asarray((targets - targets.mean()) / targets.std())


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """BLAS's bits vary with its number of threads. That is set for the whole process, hence the lock."""
    with _blas_lock, _blas().limit(limits=1, user_api="blas"):
        yield
