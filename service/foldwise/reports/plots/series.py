"""Scores in order: by fold, by trial, by step, by size."""

from collections.abc import Sequence

import numpy as np

from foldwise.reports.plots import scales
from foldwise.reports.plots.chart import BLUE, MUTED, ORANGE, Chart
from foldwise.reports.plots.scales import Scale, Values
from foldwise.schemas.reports import Estimate
from foldwise.schemas.search import Trial

MOST_DOTS = 2000


def folds(scores: Values, mean: Estimate, baseline: float | None, title: str, interval: str) -> Chart:
    places = np.arange(1.0, len(scores) + 1)
    ends = [mean.interval.lower, mean.interval.upper] if mean.interval else []
    x = scales.linear(places, whole=True)
    chart = Chart(x, scales.linear(scores, ends, [mean.value, baseline]), "Fold", title)
    chart.dots(places, scores, zorder=3)
    chart.level(mean.value, "Mean", color=BLUE, linestyle="solid", linewidth=1.5)
    if ends:
        chart.band([x.low, x.high], [ends[0]] * 2, [ends[1]] * 2, interval)
    chart.level(baseline, "Baseline")
    return chart


def losses(values: Sequence[float]) -> Chart:
    steps = np.arange(len(values), dtype=float)
    chart = Chart(scales.linear(steps, whole=True), scales.logarithmic(values), "Step", "Loss")
    chart.line(steps, values, marker="o" if len(values) <= 30 else "", markersize=4)
    return chart


def search_history(trials: Sequence[Trial], maximize: bool, title: str) -> Chart:
    """Of completed trials."""
    places, values = [trial.number for trial in trials], np.array([trial.value for trial in trials], dtype=float)
    chart = Chart(scales.linear(places, whole=True), scales.logarithmic(values), "Trial", title)
    for phase, label, colour in ((None, "Trials", BLUE), ("warmup", "Warm-up", MUTED), ("guided", "Guided", BLUE)):
        if own := [trial for trial in _thinned(trials) if trial.phase == phase]:
            chart.dots([trial.number for trial in own], [trial.value for trial in own], label, color=colour)
    best = (np.maximum if maximize else np.minimum).accumulate(values)
    chart.line(places, best, "Best so far", color=ORANGE, drawstyle="steps-post", zorder=1.9)
    return chart


def by_parameter(x: Scale, places: Values, values: Values, best: int, titles: tuple[str, str]) -> Chart:
    chart = Chart(x, scales.logarithmic(values), *titles)
    stride = len(places) // MOST_DOTS + 1
    chart.dots(places[::stride], values[::stride], "Trials")
    chart.dots([places[best]], [values[best]], "Best", color=ORANGE, marker="D", markersize=7, alpha=1)
    return chart


def train_and_validation(
    x: Scale,
    places: Values,
    points: Sequence[tuple[Estimate, Estimate]],
    baseline: float | None,
    titles: tuple[str, str],
) -> Chart:
    train, validation = ([point[side].value for point in points] for side in (0, 1))
    lower = [tested.interval.lower if tested.interval else None for _, tested in points]
    upper = [tested.interval.upper if tested.interval else None for _, tested in points]
    chart = Chart(x, scales.logarithmic(validation, train, lower, upper, [baseline]), *titles)
    chart.line(places, validation, "Validation", marker="o", markersize=5)
    chart.band(places, lower, upper)
    chart.line(places, train, "Training", color=ORANGE, marker="s", markersize=4, linewidth=1.4)
    chart.level(baseline, "Baseline")
    return chart


def _thinned(trials: Sequence[Trial]) -> Sequence[Trial]:
    return trials[:: len(trials) // MOST_DOTS + 1]
