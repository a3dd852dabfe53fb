"""A kernel that is interpreted gives the bits of the compiled one, which is the oracle here."""

import numpy as np
import pytest

from foldwise.core import interpreting, kernels
from foldwise.core.interpreting import COMPARED, UnlikeError, interpret
from tests.support.direct_runs import run_here

N_ROWS = 90
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N_ROWS)
FEATURES = {
    "x": X,
    "wide": (RANDOM.normal(size=N_ROWS) * 10.0 ** RANDOM.integers(-9, 9, N_ROWS)),
    "gaps": [None if value > 1 else value for value in np.round(RANDOM.normal(size=N_ROWS), 1).tolist()],
    "level": RANDOM.choice(list("abcde"), N_ROWS),
}
NOISY = X + RANDOM.normal(size=N_ROWS)
TARGETS = {"two": np.where(NOISY > 0, "p", "q"), "three": np.array(list("pqr"))[np.digitize(NOISY, [-0.5, 0.5])]}
TARGETS["numbers"] = NOISY
CASES = [
    ("two", {"kind": "tree"}),
    ("three", {"kind": "tree"}),
    ("three", {"kind": "tree", "criterion": "entropy"}),
    ("numbers", {"kind": "tree"}),
    ("two", {"kind": "random_forest", "trees": 2}),
    ("numbers", {"kind": "random_forest", "trees": 2}),
    ("two", {"kind": "logistic", "l2": 0.1}),
    ("three", {"kind": "logistic", "l2": 0.1}),
    ("numbers", {"kind": "linear"}),
]


def bits(value):
    """NaNs are all alike, since nothing reads their sign."""
    if isinstance(value, tuple | list):
        return [bits(each) for each in value]
    if value is None:
        return None
    array = np.asarray(value)
    return np.where(np.isnan(array), np.nan, array).tobytes() if array.dtype.kind == "f" else array.tobytes()


def test_every_call_of_many_runs(monkeypatch):
    compared = set()

    def both_ways(own):
        def call(*arguments):
            name = own.function.__name__
            copies = tuple(each.copy() if isinstance(each, np.ndarray) else each for each in arguments)
            with monkeypatch.context() as patch:
                patch.setattr(own, "compiled", loaded[own])
                loaded[own] = own.load()
            expected = loaded[own](*arguments)
            if sum(map(np.size, arguments)) <= kernels.MOST_INTERPRETED_ELEMENTS:
                assert bits([interpret(own.function, copies), copies]) == bits([expected, arguments]), name
                compared.add(name)
            return expected

        return call

    loaded = {own: own.compiled for own in kernels._kernels if own.function.__name__ in COMPARED}
    for own in loaded:
        monkeypatch.setattr(own, "compiled", both_ways(own))
    weights = np.random.default_rng(1).uniform(0.1, 3, N_ROWS)
    for target, model in CASES:
        columns, body = FEATURES | {"y": TARGETS[target]}, {"model": model, "split": {"kind": "kfold", "folds": 2}}
        run_here("cross_validation", columns, **body)
        run_here("cross_validation", columns | {"w": weights}, weight="w", **body)
    # With few groups, the rows are summed into a dense table of bins × groups.
    grouped = {"y": NOISY > 0, "risk": (X - X.min()) / np.ptp(X), "level": FEATURES["level"]}
    run_here("evaluation", grouped, scores="risk", group_by="level", intervals={"resamples": 100})
    assert compared == {own.function.__name__ for own in loaded}


def divide(cells, out):
    for row in range(cells.shape[0]):
        out[row] = cells[row, 0] / cells[row, 1]


def widen(cells, out):
    out[0] = cells[0] * cells[0]


def take_larger(cells, out):
    out[0] = 1.0
    out[1] = max(cells[0], cells[1])


def take_column(cells, out):
    out[0] = 1.0
    out[1] = cells[:, 0][1]


def add_up(cells, out):
    out[0] = 1.0
    out[1] = np.sum(cells)


def test_arithmetic_is_the_processors():
    interpret(divide, (np.array([[1.0, 0.0], [1.0, -0.0], [0.0, 0.0], [1.0, 4.0]]), out := np.zeros(4)))
    np.testing.assert_array_equal(out, [np.inf, -np.inf, np.nan, 0.25])
    interpret(widen, (np.array([2**30], np.int32), out := np.zeros(1, np.int64)))
    assert out[0] == 2**60


@pytest.mark.parametrize(
    ("function", "cells"),
    [(take_larger, [np.nan, 1]), (take_larger, [0.0, -0.0]), (take_column, [[1.0, 2], [3, 4]]), (add_up, [1.0, 2])],
)
def test_what_might_differ_is_refused_and_undone(function, cells):
    with pytest.raises(UnlikeError):
        interpret(function, (np.array(cells), out := np.zeros(2)))
    assert not out.any()


def test_a_refused_or_large_input_goes_to_the_compiler(monkeypatch):
    monkeypatch.setattr(kernels, "_interprets", True)
    monkeypatch.setattr(interpreting, "COMPARED", {"take_larger"})
    own = kernels._Kernel(take_larger, "", may_reorder=False)
    monkeypatch.setattr(own, "load", lambda: lambda *_: "compiled")
    inputs = np.ones(2), np.array([np.nan, 1]), np.ones(kernels.MOST_INTERPRETED_ELEMENTS)
    assert [own.call_unloaded(cells, np.zeros(2)) for cells in inputs] == [None, "compiled", "compiled"]
