"""No number is rounded into a misleading one, and no text is cut into one."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.reports.numbers import exact, number, numbers, p_value, percent
from foldwise.reports.plots import scales
from foldwise.reports.text import legible, shorten_all, width

doubles = st.floats(allow_nan=False, allow_infinity=False)


def read(text):
    return float(text.replace(",", ""))


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.86249, "0.862"), (0.99996, "0.99996"), (1.0, "1"), (-0.0, "0"), (3e-9, "3.00e-9"), (1234567.8, "1,234,568")],
)
def test_a_number(value, text):
    assert number(value) == text


def test_a_number_stays_on_its_side_of_a_bound():
    assert numbers(0.89996, apart_from=[0.9]) == ["0.89996"]
    assert numbers(1e9 + 0.25, 1e9 + 0.5, None) == ["1,000,000,000.2", "1,000,000,000.5", "—"]
    assert [p_value(p) for p in (0.0499, 0.0, None)] == ["0.0499", "<0.0001", "—"]
    assert [percent(share) for share in (0, 1e-5, 0.99999, 1)] == ["0%", "<0.1%", ">99.9%", "100%"]
    assert [exact(value) for value in (0.1 + 0.2, 1e6 + 0.5, 2.5e-7, 1000)] == ["0.3", "1,000,000.5", "2.5e-7", "1,000"]


@given(st.floats(-1e300, 1e300), st.floats(1e-10, 1))
def test_numbers_that_differ_read_in_their_order(low, gap):
    high = low + abs(low) * gap
    shown = list(map(read, numbers(low, high)))
    assert shown == pytest.approx([low, high], rel=5e-3, abs=0)
    assert (shown[0] < shown[1]) == (low < high)


@given(st.lists(doubles, min_size=1, max_size=4), st.sampled_from([scales.linear, scales.logarithmic]))
def test_an_axis_holds_its_values_and_its_ticks_say_where_they_are(values, make):
    scale = make(values)
    assert np.all((scale(values) > 0) & (scale(values) < 1))
    for tick, label in scale.ticks.items():
        assert scale.at(read(label)) == pytest.approx(scale.at(tick), abs=0.01)


def test_cut_labels_stay_apart():
    labels = [f"{'long ' * 20}{middle}{' label' * 20}" for middle in "ab"] + ["猫" * 50, "short"]
    cut = shorten_all(labels, 10)
    assert (len(set(cut)), cut[-1]) == (4, "short")
    assert max(map(width, cut)) <= 10


def test_text_cannot_reorder_its_neighbours():
    word = "מספר"
    assert legible(f"{word} ≤ 5") == f"\u2067{word}\u2069 ≤ 5"
    assert legible("a\u202eb\x00") == r"a\u202eb\x00"
