import gc
import weakref

import numpy as np
import pytest

from foldwise.core.roots import find_root


def test_a_root_is_found_and_the_function_s_arrays_are_let_go():
    def solve():
        rows = np.full(3, 2.0)
        return find_root(lambda x: x * x - rows.mean(), 0, 2), weakref.ref(rows)

    gc.disable()
    try:
        root, rows = solve()
        assert rows() is None
    finally:
        gc.enable()
    assert root == pytest.approx(2**0.5)
