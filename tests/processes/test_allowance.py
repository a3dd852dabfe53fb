from contextlib import ExitStack

import pytest

from foldwise.processes.allowance import FREE_SECONDS, MOST_SECONDS, BeyondAllowanceError, bounded, commit, spend


def test_costs_add_up_until_something_is_stored():
    with bounded():
        spend(0.6 * MOST_SECONDS)
        with pytest.raises(BeyondAllowanceError):
            spend(0.6 * MOST_SECONDS)
        commit()
        spend(1e9)


def test_only_two_requests_at_once_spend_more_than_a_trifle():
    for _ in range(2):
        with ExitStack() as stack:
            for cost in (MOST_SECONDS, MOST_SECONDS, FREE_SECONDS):
                stack.enter_context(bounded())
                spend(cost)
            with pytest.raises(BeyondAllowanceError):
                spend(FREE_SECONDS)
