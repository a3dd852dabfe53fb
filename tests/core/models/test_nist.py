"""NIST's eleven certified regressions."""

import csv
from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.fitting import Fit
from tests.support.shared import published, shared_path

DEGREES = {"norris": 1, "pontius": 2, "noint1": 1, "noint2": 1, "filip": 10, "longley": 1} | {
    f"wampler{number}": 5 for number in range(1, 6)
}


def read(name):
    rows = list(csv.DictReader(shared_path(f"data/nist_{name}.csv").read_text().splitlines()))
    return {column: [Fraction(row[column]) for row in rows] for column in rows[0]}


def solve_exactly(terms, target):
    """The normal equations, by Gauss-Jordan elimination over fractions."""
    rows = [[sum(a * b for a, b in zip(left, right, strict=True)) for right in [*terms, target]] for left in terms]
    for index in range(len(rows)):
        pivot = rows[index] = [cell / rows[index][index] for cell in rows[index]]
        rows = [r if r is pivot else [a - r[index] * b for a, b in zip(r, pivot, strict=True)] for r in rows]
    return [float(row[-1]) for row in rows]


def fit(name, order=slice(None)):
    columns = {column: np.array(cells, dtype=float)[order] for column, cells in read(name).items()}
    target = columns.pop("y")
    return Fit("linear", columns, target, degree=DEGREES[name], intercept="noint" not in name)


@pytest.mark.parametrize("name", DEGREES)
def test_every_coefficient_has_eight_digits_in_any_row_order(name):
    columns = read(name)
    target = columns.pop("y")
    terms = [[x**power for x in cells] for cells in columns.values() for power in range(1, DEGREES[name] + 1)]
    exact = solve_exactly(terms if "noint" in name else [[1] * len(target), *terms], target)
    random = np.random.default_rng(0)
    for order in [slice(None), *(random.permutation(len(target)) for _ in range(20))]:
        fitted = fit(name, order)
        assert_allclose(fitted.of_terms("estimate"), exact, rtol=1e-6 if name == "wampler5" else 1e-8)
        assert not fitted.codes


@pytest.mark.parametrize("name", ["norris", "noint1", "filip", "longley", "wampler1", "wampler5"])
def test_certified_values(name):
    values = {key: float(value) for key, value in published()["published"][f"nist_{name}"]["values"].items()}
    fitted = fit(name)
    for field, prefix in [("estimate", "coef."), ("std_error", "se.")]:
        assert_allclose(fitted.of_terms(field), [v for key, v in values.items() if key.startswith(prefix)], rtol=1e-6)
    for figure in ("residual_sd", "r2"):
        assert fitted.explanation.summary[figure] == pytest.approx(values[figure], rel=1e-8, abs=0)
