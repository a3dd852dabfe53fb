"""The curves of a report, and a fitted curve."""

from collections.abc import Mapping

import numpy as np

from foldwise.reports.context import FittedCurve
from foldwise.reports.plots import scales
from foldwise.reports.plots.chart import BLUE, COLOURS, ORANGE, REFERENCE, Chart
from foldwise.reports.plots.scales import SHARES
from foldwise.reports.text import quoted
from foldwise.schemas.reports import CalibrationCurve, GainCurve, PrecisionRecallCurve, ResidualCurve, RocCurve


def roc(curves: Mapping[str, RocCurve], interval: str) -> Chart:
    chart = Chart(SHARES, SHARES, "False positive rate", "Recall")
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
        chart.line(curve.fpr, curve.tpr, name, color=colour)
        if curve.band and len(curves) == 1:
            chart.band(curve.fpr, curve.band.lower, curve.band.upper, interval)
    chart.line([0, 1], [0, 1], "Chance", **REFERENCE)
    return chart


def precision_recall(curves: Mapping[str, PrecisionRecallCurve], prevalence: float | None) -> Chart:
    chart = Chart(SHARES, SHARES, "Recall", "Precision")
    for (name, curve), colour in zip(curves.items(), COLOURS, strict=False):
        # In steps, as average precision is reckoned: a straight line between two points would flatter.
        points = [0, *curve.recall], [*curve.precision[:1], *curve.precision]
        chart.line(*points, name, color=colour, drawstyle="steps-pre")
    chart.level(prevalence, "Chance")
    return chart


def gain(curve: GainCurve) -> Chart:
    chart = Chart(SHARES, SHARES, "Share of rows, highest scores first", "Share of positives found")
    chart.line(curve.fraction, curve.recall, "Model")
    chart.line([0, 1], [0, 1], "Chance", **REFERENCE)
    return chart


def calibration(curve: CalibrationCurve, interval: str) -> Chart:
    chart = Chart(SHARES, SHARES, "Predicted probability", "Observed share")
    chart.line(curve.predicted, curve.observed, "Model", marker="o", markersize=5, linewidth=1.2)
    if curve.band:
        x = [each for predicted in curve.predicted for each in (predicted, predicted, None)]
        y = [each for ends in zip(curve.band.lower, curve.band.upper, strict=True) for each in (*ends, None)]
        chart.line(x, y, interval, linewidth=5, alpha=0.25, solid_capstyle="butt")
    chart.line([0, 1], [0, 1], "Perfect", **REFERENCE)
    return chart


def residuals(curve: ResidualCurve) -> Chart:
    x, y = scales.linear(curve.predicted), scales.linear(curve.residuals, [0])
    chart = Chart(x, y, "Predicted", "Actual - predicted")
    chart.dots(curve.predicted, curve.residuals)
    chart.level(0)
    return chart


def actual_by_predicted(curve: ResidualCurve) -> Chart:
    actual = [predicted + residual for predicted, residual in zip(curve.predicted, curve.residuals, strict=True)]
    scale = scales.linear(curve.predicted, actual)
    chart = Chart(scale, scale, "Predicted", "Actual")
    chart.dots(curve.predicted, actual)
    chart.axes.plot([0, 1], [0, 1], **REFERENCE)
    return chart


def fitted_curve(curve: FittedCurve, target: str, is_date: bool) -> Chart:
    x = scales.dates(curve.x) if is_date else scales.linear(curve.x)
    if curve.label is None:
        chart = Chart(x, scales.linear(curve.y, curve.fitted), curve.feature, target)
    else:
        chart = Chart(x, SHARES, curve.feature, f"Probability of {quoted(curve.label)}")
    chart.dots(curve.x, curve.y, "Rows", color=BLUE)
    chart.line(curve.grid, np.where(np.isfinite(curve.fitted), curve.fitted, np.nan), "Fitted", color=ORANGE)
    return chart
