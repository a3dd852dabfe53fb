"""Bayesian search against Optuna's default sampler: the regret after 40 trials, and the time of a suggestion.

    .venv/bin/python -m benchmarks.search_regret [--seeds 20] [--trials 40] [--only branin ...]

Regret is the lowest loss found less the optimum. The seeds count from 0; the search was developed on those from 100.
"""

import argparse
import time

import numpy as np
import optuna

from benchmarks.search_tasks import TASKS
from foldwise.core.arrays import ratio
from tests.support.searching import plan_of, run_search

TIMED = 10


def ours(task, seed, trials, kind="bayesian"):
    return min(trial.value for trial in run_search(plan_of(task.space, kind, seed=seed, trials=trials), task.loss))


def at_random(task, seed, trials):
    return ours(task, seed, trials, "random")


def suggest(trial, name, parameter):
    if parameter["kind"] == "choice":
        return trial.suggest_categorical(name, parameter["values"])
    draw = trial.suggest_int if parameter["kind"] == "int" else trial.suggest_float
    return draw(name, parameter["low"], parameter["high"], log=parameter.get("log", False))


def optunas(task, seed, trials):
    # Whichever sampler a study gets by default, but seeded.
    study = optuna.create_study(sampler=type(optuna.create_study().sampler)(seed=seed))
    study.optimize(lambda trial: task.loss(**{name: suggest(trial, name, p) for name, p in task.space.items()}), trials)
    return study.best_value


def compare(name, seeds, trials):
    task = TASKS[name]
    losses = np.array([[search(task, seed, trials) for seed in seeds] for search in (ours, optunas, at_random)])
    regrets = losses - (losses.min() if task.optimum is None else task.optimum)
    medians, worst = np.median(regrets, axis=1), regrets.max(axis=1)
    cells = [*medians, ratio(medians[0], medians[1]), *worst[:2]]
    wins = np.sum(losses[0] < losses[1])
    print(f"| {name} | {' | '.join(f'{cell:.2g}' for cell in cells)} | {wins} of {len(seeds)} |", flush=True)


def time_suggestions(name, trials):
    """In seconds of the processor, of the suggestions that follow a real search of so many trials."""
    task = TASKS[name]
    history = run_search(plan_of(task.space, "bayesian", trials=trials), task.loss, batch=4)
    plan, seconds = plan_of(task.space, "bayesian", trials=trials + TIMED), []
    for _ in range(TIMED):
        start = time.process_time()
        (trial,) = plan.ask(history)
        seconds.append(time.process_time() - start)
        history.append(trial.told(task.loss(**plan.params(trial))))
    print(f"{name}: a suggestion at {trials} trials takes {np.median(seconds):.3f} s, at most {max(seconds):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--timed-at", type=int, default=200)
    parser.add_argument("--only", nargs="+", choices=TASKS, default=list(TASKS))
    arguments = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    print(f"Optuna {optuna.__version__}, {type(optuna.create_study().sampler).__name__}")
    print("| task | median regret | Optuna's | random search's | ours / Optuna's | worst | Optuna's worst | ahead in |")
    print("|---" * 8 + "|")
    for name in arguments.only:
        compare(name, range(arguments.seeds), arguments.trials)
    for name in arguments.only:
        time_suggestions(name, arguments.timed_at)


if __name__ == "__main__":
    main()
