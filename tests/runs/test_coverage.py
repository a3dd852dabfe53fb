"""A short run of benchmarks/interval_coverage.py on real tables. Its floors have room for so few samples."""

import pytest

from benchmarks.intervals.designs import REAL
from benchmarks.intervals.gates import Gate
from benchmarks.intervals.selections import SELECTIONS

SAMPLES = 60
SHORT = ("ratings, 30", "100 groups", "diamonds, 300", "RandHIE", "SmokeBan", "AR(1)")


def assert_near_the_reference(finding):
    assert finding.coverage[0] >= min(0.93, finding.coverage[1]) - 2 / SAMPLES, finding
    assert finding.width <= 1.3, finding
    assert not finding.power or finding.power[0] >= 0.85 * finding.power[1] - 2 / SAMPLES, finding
    assert not finding.contradictions


@pytest.mark.parametrize(
    "design", [d for d in REAL if any(t in d.name for t in SHORT) and "good" not in d.name], ids=str
)
def test_intervals_cover_and_decide_as_the_reference_does(design):
    for finding in design.simulate(SAMPLES):
        assert_near_the_reference(finding)


def test_a_selection_of_nested_models_decides_as_bayles_test_does():
    assert_near_the_reference(*SELECTIONS[0].simulate(SAMPLES))


def test_slices_do_not_fail_an_equal_challenger():
    fails, _, passes_without_harm, passes_without_slices = Gate("equal", 10).rates(20)
    assert (fails, passes_without_harm) == (0, passes_without_slices)
