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


SAMPLED = RANDOM.choice(10**6, 100, replace=False)
INDEX_NAMES = ["__index_level_0__", "Unnamed: 0", "Unnamed: 0.1", "index", "level_0", "...1", "rownames", "row ID"]


@pytest.mark.parametrize("name", [*INDEX_NAMES, "column_1", "X", "X.1", "V1", "_c0", "C1", "Obs", "row_idx"])
def test_a_saved_index_is_known_by_its_name_however_thinly_it_is_sampled(name):
    assert found(SAMPLED, AMOUNT[:100], name) == {"id_like_feature"}
    assert not found(RANDOM.random(100), AMOUNT[:100], name)
    assert not found(np.arange(100) % 5, AMOUNT[:100], name)


@pytest.mark.parametrize("name", INDEX_NAMES)
def test_the_index_of_stacked_tables_repeats(name):
    assert found(np.r_[:70, :30], AMOUNT[:100], name) == {"id_like_feature"}


def test_a_sampled_count_is_known_under_any_name_by_its_lack_of_ties():
    assert found(RANDOM.choice(2000, 400, replace=False), AMOUNT[:400]) == {"id_like_feature"}
    assert found([f"Row{row}" for row in SAMPLED], AMOUNT[:100]) == {"id_like_feature"}
    assert not found(SAMPLED, AMOUNT[:100])
