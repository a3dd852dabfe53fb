"""Columns that name rows, or give the target away."""

import numpy as np
import pytest

from foldwise.core.features.screening import screen_features
from tests.support.fitting import sample_of
from tests.support.shared import shared_table

RANDOM = np.random.default_rng(0)
N = 10_000
RARE = np.where(RANDOM.random(N) < 0.005, "yes", "no")
AMOUNT = RANDOM.lognormal(size=N)


def found(column, target, name="x"):
    return {notice.code for notice in screen_features(sample_of({name: column}, target))}


@pytest.mark.parametrize(
    ("name", "column", "is_id"),
    [
        ("x", np.arange(N) + 5000, True),
        ("x", np.array([f"c{row}" for row in range(N)]), True),
        ("customer_id", RANDOM.choice(10**9, N, replace=False), True),
        ("paid", RANDOM.choice(10**9, N, replace=False), False),
        ("shop_id", np.arange(N) % 50, False),
        ("x", RANDOM.random(N), False),
    ],
)
def test_ids(name, column, is_id):
    assert found(column, RARE, name) == ({"id_like_feature"} if is_id else set())


@pytest.mark.parametrize(
    ("column", "target"),
    [
        (np.where(RARE == "yes", "closed", "open"), RARE),
        (np.where(RARE == "yes", AMOUNT, np.nan), RARE),
        (np.where(RARE == "yes", AMOUNT, 0), RARE),
        (AMOUNT * 1.2 + 3, AMOUNT),
        (np.log(AMOUNT[:2000]).round(3), np.log(AMOUNT[:2000]) ** 3),
        (np.linspace(0, 1, 25), np.linspace(5, 9, 25)),
    ],
)
def test_a_column_that_gives_the_target_away(column, target):
    assert found(column, target) == {"possible_leakage"}


@pytest.mark.parametrize("column", [np.zeros(N), np.full(N, np.nan), np.full(N, "a"), np.arange(N) % 2])
@pytest.mark.parametrize("target", [np.sort(RARE), np.sort(AMOUNT), np.ones(N)])
def test_a_sorted_or_constant_target_is_no_leak(column, target):
    assert not found(column, target)


@pytest.mark.parametrize(("name", "target"), [("iris", "Species"), ("adult", "income"), ("mtcars", "mpg")])
def test_strong_but_honest_features_pass(name, target):
    table = shared_table(f"{name}.csv")
    columns = {column.name: column.to_numpy() for column in table.drop(target)}
    assert "possible_leakage" not in {n.code for n in screen_features(sample_of(columns, table[target].to_numpy()))}
