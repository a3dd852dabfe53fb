"""A bootstrap distribution, from its quantiles."""

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.reports.plots import scales
from foldwise.reports.plots.chart import BLUE, ORANGE, Chart
from foldwise.schemas.bootstraps import BootstrapParameter

_BINS = 16


def shares_by_bin(quantiles: Floats, edges: Floats) -> Floats:
    """Between two neighbouring quantiles lies the same share of the replicates, taken as evenly spread."""
    below = np.interp(edges, quantiles, np.linspace(0, 1, len(quantiles)))
    below[0], below[-1] = 0, 1
    return np.diff(below)


def distribution(parameter: BootstrapParameter, name: str, interval: str) -> Chart:
    assert parameter.quantiles is not None
    ends = [parameter.interval.lower, parameter.interval.upper] if parameter.interval else []
    x = scales.linear(parameter.quantiles, ends, [parameter.estimate])
    places = x(parameter.quantiles)
    edges = np.linspace(places[0], places[-1], _BINS + 1)
    if places[-1] - places[0] < 0.01:
        edges = places.mean() + np.array([-0.02, 0.02])
    shares = shares_by_bin(places, edges)
    chart = Chart(x, scales.unlabelled(0, 1.05), name, height=130)
    heights = chart.y(shares / shares.max())
    chart.axes.bar(edges[:-1], heights, np.diff(edges), align="edge", color=BLUE, alpha=0.45, edgecolor="white")
    chart.upright(parameter.estimate, "Estimate", color=ORANGE, linestyle="solid", linewidth=2)
    for place, end in enumerate(ends):
        chart.upright(end, "" if place else interval, linewidth=1.3)
    return chart
