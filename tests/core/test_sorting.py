import numpy as np
import pytest
from numpy.testing import assert_array_equal

from foldwise.core import sorting

KINDS = {
    "both signs": lambda random, n: random.normal(size=n),
    "every magnitude": lambda random, n: random.normal(size=n) * 10.0 ** random.integers(-320, 300, n),
    "few values": lambda random, n: random.integers(-3, 4, n).astype(float),
    "one value": lambda _, n: np.full(n, 2.5),
    "neighbours beside an outlier": lambda random, n: np.append(1 + random.integers(n, size=n - 1) * 2.0**-52, -1e300),
    "clusters within clusters": lambda random, n: sum(random.integers(3, size=n) * 2.0**-k for k in (0, 17, 34, 50)),
    "specials": lambda random, n: random.choice([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -1.0], n),
    "descending": lambda _, n: np.arange(n, 0, -1.0),
}


@pytest.mark.parametrize("n", [1, 25, 5000])
@pytest.mark.parametrize("kind", KINDS)
def test_the_order_is_numpys_stable_one(kind, n, monkeypatch):
    monkeypatch.setattr(sorting, "FEW", 0)
    values = KINDS[kind](np.random.default_rng(n), n)
    assert_array_equal(sorting.order_of(values), np.argsort(values, kind="stable"))
    distinct, places = np.unique(values, return_inverse=True)
    assert_array_equal(sorting.rank(values)[0], distinct[~np.isnan(distinct)])
    assert_array_equal(sorting.rank(values)[1], places)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint64])
def test_integers_are_ordered_by_their_last_bits_too(dtype):
    values = np.iinfo(dtype).max - np.random.default_rng(0).integers(3000, size=5000).astype(dtype)
    assert_array_equal(sorting.order_of(values), np.argsort(values, kind="stable"))


@pytest.mark.parametrize(
    ("values", "is_counted"),
    [([5, -2, 5, 0], True), ([1, 2.5], False), ([1, np.nan], False), ([0, 10**9], False), ([2**60, 2**60 + 1], False)],
)
def test_only_whole_numbers_of_a_narrow_range_are_counted(values, is_counted):
    counted = sorting.rank_whole(np.array(values))
    np.testing.assert_equal(counted, np.unique(values, return_inverse=True) if is_counted else None)


@pytest.mark.parametrize("n", [1, 2, 1024, 2048, 2049, 5000])
def test_a_weighted_median_is_that_of_the_repeated_values(n):
    random = np.random.default_rng(n)
    values, counts = random.normal(size=n), random.integers(1, 4, n)
    for own in (counts, np.ones(n, dtype=int)):
        assert sorting.weighted_median(values, own / 7) == np.median(values.repeat(own))
