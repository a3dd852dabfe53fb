"""What holds for every search, and what holds for the three simple ones."""

import itertools
import json
import math
import pickle

import pytest
from scipy import stats

from foldwise.core.search.edges import edges_of_best
from tests.support.searching import best_params, choice, floats, ints, plan_of, run_search

SEARCHES = {"grid": {}, "random": {"trials": 99}, "hill_climbing": {"restarts": 99}, "bayesian": {"trials": 99}}
SMALL = {"x": floats(0.1, 0.3, step=0.1), "n": ints(1, 2, log=True), "c": choice(1, 1.0, True, None)}
each_search = pytest.mark.parametrize("kind", SEARCHES)


def bowl(x, n, c):
    return (x - 0.2) ** 2 + n + (c is not None)


@each_search
@pytest.mark.parametrize(("batch", "function"), [(1, bowl), (5, bowl), (5, lambda **_: 1), (5, lambda **_: None)])
def test_a_small_space_is_used_up_without_a_repeat(kind, batch, function):
    plan = plan_of(SMALL, kind, **SEARCHES[kind])
    trials = run_search(plan, function, batch)
    expected = itertools.product([0.1, 0.2, 0.3], [1, 2], [1, 1.0, True, None])
    assert sorted(json.dumps(list(plan.params(t).values())) for t in trials) == sorted(map(json.dumps, expected))
    assert plan.most_trials == 24
    assert plan.is_finished(trials)
    assert not plan.is_finished(trials[:-1])


@each_search
def test_asking_depends_only_on_the_plan_and_the_trials(kind):
    plan = plan_of(SMALL, kind, **SEARCHES[kind])
    trials = run_search(plan, bowl)
    for number in (0, 3, 11, 23):
        copy, earlier = pickle.loads(pickle.dumps((plan, trials[:number])))
        assert [trial.point for trial in copy.ask(earlier)] == [trials[number].point]


@each_search
def test_a_search_is_not_finished_while_a_trial_is_pending(kind):
    plan, trials = plan_of(SMALL, kind, **SEARCHES[kind]), []
    while asked := plan.ask(trials, 7):
        trials += asked
    assert len({trial.point for trial in trials}) == len(trials) == (7 if kind == "hill_climbing" else 24)
    assert not plan.is_finished(trials)
    assert plan.best(trials) is None


@each_search
@pytest.mark.parametrize(("direction", "bad"), [("minimize", -math.inf), ("maximize", math.nan), ("maximize", None)])
def test_a_trial_without_a_finite_value_never_wins(kind, direction, bad):
    plan = plan_of({"n": ints(1, 9)}, kind, direction, **SEARCHES[kind])
    trials = run_search(plan, lambda n: -n if 3 <= n <= 6 else bad)
    assert best_params(plan, trials) == {"n": 6 if direction == "minimize" else 3}
    assert sum(trial.status == "failed" for trial in trials) == 5


@pytest.mark.parametrize("kind", ["grid", "random", "hill_climbing"])
def test_the_size_of_the_batches_changes_nothing(kind):
    plan = plan_of(SMALL, kind, **SEARCHES[kind])
    assert run_search(plan, bowl, 1) == run_search(plan, bowl, 100)


def test_random_draws_are_even_on_their_scale():
    space = {"x": floats(-2, 6), "rate": floats(1e-6, 1e2, log=True), "n": ints(1, 3), "k": ints(1, 4, log=True)}
    plan = plan_of(space, "random", trials=2000)
    x, rate, n, k = zip(*(plan.params(trial).values() for trial in plan.ask([], 2000)), strict=True)
    assert stats.kstest(x, stats.uniform(-2, 8).cdf).pvalue > 0.001
    assert stats.kstest(rate, stats.loguniform(1e-6, 1e2).cdf).pvalue > 0.001
    assert stats.chisquare([n.count(each) for each in (1, 2, 3)]).pvalue > 0.001
    expected = [2000 * math.log((each + 0.5) / (each - 0.5)) / math.log(9) for each in (1, 2, 3, 4)]
    assert stats.chisquare([k.count(each) for each in (1, 2, 3, 4)], expected).pvalue > 0.001


def test_random_search_reaches_the_rarest_values_and_follows_its_seed():
    first, second = (plan_of({"n": ints(1, 500, log=True)}, "random", seed=seed, trials=600) for seed in (0, 1))
    assert sorted(first.params(trial)["n"] for trial in first.ask([], 600)) == list(range(1, 501))
    assert first.ask([], 9) != second.ask([], 9)


def test_a_climb_takes_the_best_neighbor_not_the_first_better_one():
    plan = plan_of({"n": ints(0, 6)}, "hill_climbing", start={"n": 3})
    trials = run_search(plan, lambda n: [0, 1, 8, 9, 7, 6, 6][n])
    assert [plan.params(trial)["n"] for trial in trials] == [3, 2, 4, 5, 6]
    assert plan.is_finished(trials)


def test_a_climb_stops_at_its_budget():
    plan = plan_of({"a": ints(0, 99), "b": ints(0, 99)}, "hill_climbing", trials=10)
    assert len(run_search(plan, lambda a, b: a + b, batch=4)) == 10


@pytest.mark.parametrize(
    ("parameter", "kind", "function", "ends"),
    [
        (ints(1, 5), "grid", lambda x: x, ["low"]),
        (ints(1, 5), "grid", lambda x: -x, ["high"]),
        (ints(1, 5), "grid", lambda x: abs(x - 2), []),
        (ints(1, 500), "grid", lambda x: abs(x - 2), []),
        (ints(5, 5), "grid", lambda x: x, []),
        (ints(1, 5), "grid", lambda x: None, []),
        (choice(1, 2, 3), "grid", lambda x: x, []),
        (floats(1e-4, 1, log=True), "random", lambda x: -x, ["high"]),
        (floats(1e-4, 1, log=True), "random", lambda x: abs(x - 1e-3), []),
    ],
)
def test_edges(parameter, kind, function, ends):
    plan = plan_of({"x": parameter}, kind, **({"trials": 300} if kind == "random" else {}))
    assert [edge.end for edge in edges_of_best(plan, run_search(plan, function, 500))] == ends
