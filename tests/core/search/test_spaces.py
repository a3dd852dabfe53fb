"""The values of a space, and what is refused."""

from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.errors import InvalidInputError
from tests.support.searching import choice, floats, ints, plan_of, run_search


def grid_of(parameter):
    plan = plan_of({"x": parameter}, "grid")
    return [plan.params(trial)["x"] for trial in plan.ask([], plan.most_trials)]


@pytest.mark.parametrize(
    ("parameter", "values"),
    [
        (floats(-0.3, 0.3, step=0.15), [-0.3, -0.15, 0.0, 0.15, 0.3]),
        (floats(0, 1, step=0.3), [0.0, 0.3, 0.6, 0.9, 1.0]),
        (floats(0, 1, step=1 / 3), [0.0, 1 / 3, 2 / 3, 1.0]),
        (floats(0, 1, step=1e9), [0.0, 1.0]),
        (floats(2, 2), [2.0]),
        (floats(3e-4, 0.3, step=1, log=True), [3e-4, 3e-3, 0.03, 0.3]),
        (floats(1, 50, step=0.5, log=True), [1.0, 10**0.5, 10.0, 1000**0.5, 50.0]),
        (ints(-2, 5, step=3), [-2, 1, 4, 5]),
        (ints(0, 10**15, step=10**15 - 1), [0, 10**15 - 1, 10**15]),
        (ints(1, 3, log=True), [1, 2, 3]),
        (ints(2, 500, step=1, log=True), [2, 20, 200, 500]),
    ],
)
def test_the_values_of_a_grid(parameter, values):
    assert repr(grid_of(parameter)) == repr(values)


@given(st.integers(-9999, 9999), st.integers(1, 999), st.integers(1, 30), st.integers(-30, 30))
def test_steps_never_drift_off_the_decimals(low, step, n_steps, exponent):
    values = [float(Decimal(low + k * step).scaleb(exponent)) for k in range(n_steps + 1)]
    assert grid_of(floats(values[0], values[-1], step=float(f"{step}e{exponent}"))) == values


def test_a_large_grid_is_asked_for_at_once():
    plan = plan_of({"a": ints(1, 100), "b": ints(1, 100)}, "grid")
    assert [trial.point for trial in plan.ask([], 10**6)] == [(a, b) for a in range(100) for b in range(100)]


@pytest.mark.parametrize("kind", ["random", "bayesian"])
def test_the_widest_and_narrowest_ranges_stay_in_bounds(kind):
    space = {
        "wide": floats(-1e100, 1e100),
        "log": floats(5e-324, 1e100, log=True),
        "narrow": floats(1e100 * (1 - 2e-9), 1e100, log=True),
        "whole": ints(-(10**15), 10**15),
        "far": ints(10**15 - 1, 10**15, log=True),
        "steps": floats(1e-300, 1e100, step=1e-9, log=True),
    }
    plan = plan_of(space, kind, trials=9)
    trials = run_search(plan, lambda wide, **_: wide * 1.7e208, batch=3)
    assert len(trials) == 9
    for trial in trials:
        assert all(space[name]["low"] <= value <= space[name]["high"] for name, value in plan.params(trial).items())


def test_a_start_may_be_off_its_step_by_rounding():
    plan = plan_of({"x": floats(0, 1, step=0.1)}, "hill_climbing", start={"x": 0.1 + 0.2})
    assert plan.params(plan.ask([])[0]) == {"x": 0.3}


@pytest.mark.parametrize(
    ("parameter", "kind", "field", "words"),
    [
        (floats(2, 1), "random", "low", "above its `high`"),
        (ints(0, 9, log=True), "random", "low", "above 0"),
        (floats(0, 1), "grid", "step", "A grid needs one"),
        (floats(0, 1), "hill_climbing", "step", "Hill climbing needs one"),
        (floats(0, 1, step=1e-17), "random", "step", "too fine"),
        (floats(1, 1 + 2**-52), "random", "high", "Widen the range"),
        (floats(1e-3, 1e3, step=10, log=True), "grid", "step", "powers of ten"),
        (choice(1, "a", 1.0, "a"), "grid", "values", "'a' 2 times"),
    ],
)
def test_a_bad_parameter_is_refused(parameter, kind, field, words):
    with pytest.raises(InvalidInputError, match=words) as refusal:
        plan_of({"fine": ints(1, 2), "x": parameter}, kind)
    assert (refusal.value.code, refusal.value.location) == ("invalid_space", f"space.x.{field}")


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({"rat": 0.5}, "Did you mean 'rate'"),
        ({"rate": 1.5}, "from 0.0 to 1.0"),
        ({"rate": True}, "is true. Give a number"),
        ({"rate": None}, "is null. Give a number"),
        ({"rate": 0.3}, "The nearest is 0.25"),
        ({"c": True}, "Choose from 1; 'a'"),
    ],
)
def test_a_bad_start_is_refused(start, words):
    with pytest.raises(InvalidInputError, match=words) as refusal:
        plan_of({"rate": floats(0, 1, step=0.25), "c": choice(1, "a")}, "hill_climbing", start=start)
    assert refusal.value.code == "invalid_start"


@pytest.mark.parametrize(
    ("space", "search", "words"),
    [
        ({}, {"kind": "random"}, "has 0 parameters"),
        ({f"x{i}": ints(0, 1) for i in range(51)}, {"kind": "random"}, "from 1 to 50"),
        ({"x": ints(0, 100_000)}, {"kind": "grid"}, "100,001 points"),
        ({f"x{i}": ints(1, 10**15) for i in range(50)}, {"kind": "grid"}, r"10\^750 points"),
        ({"x": ints(0, 99)}, {"kind": "bayesian", "trials": 5, "warmup": 6}, "more than all 5"),
    ],
)
def test_limits(space, search, words):
    with pytest.raises(InvalidInputError, match=words):
        plan_of(space, **search)
