"""The short version of `benchmarks.faults`."""

import pytest

from benchmarks.faults import disturb


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_every_accepted_run_ends_once_with_the_undisturbed_result(request, database):
    postgres = request.getfixturevalue("postgres") if database == "postgresql" else None
    findings = disturb(18 if postgres else 12, rounds=1, postgres=postgres, with_dask=bool(postgres), distinct=2)
    assert findings.wrongs == []
    assert findings.resumed, "no fault met a run"
