"""The confusion matrix."""

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.reports.numbers import number
from foldwise.reports.plots.chart import BLUE, FONT, INK, MUTED, WIDTH, Sheet
from foldwise.reports.text import shorten_all, width
from foldwise.schemas.reports import ConfusionMatrix

MOST_CLASSES = 15
_SLANT = 0.71


def shown_classes(matrix: ConfusionMatrix) -> Ints:
    """Of too many, those that take part in the most mistakes."""
    mistakes = np.array(matrix.counts) * (1 - np.eye(len(matrix.labels)))
    return np.sort(np.argsort(-mistakes.sum(axis=0) - mistakes.sum(axis=1), kind="stable")[:MOST_CLASSES])


def confusion_matrix(matrix: ConfusionMatrix) -> Sheet:
    from matplotlib.colors import LinearSegmentedColormap

    shown = shown_classes(matrix)
    whole_rows = np.array(matrix.counts)[shown]
    counts, rows = whole_rows[:, shown], shorten_all([matrix.labels[place] for place in shown], 10)
    columns = rows
    if len(shown) < len(matrix.labels):
        # Without this column, a class would seem to have fewer mistakes than it has.
        counts = np.column_stack([counts, np.delete(whole_rows, shown, axis=1).sum(axis=1)])
        columns = [*rows, "(all others)"]
    totals = counts.sum(axis=1, keepdims=True)
    shares, texts = counts / np.where(totals > 0, totals, 1), [list(map(number, row)) for row in counts]

    longest = FONT * max(map(width, columns))
    left = 34 + longest
    across = max((WIDTH - left - 8) / len(columns), FONT * max(width(text) for row in texts for text in row) + 8, 26)
    down = min(max(230 / len(rows), 26), 100)
    xs, ys = left + across * np.arange(len(columns) + 1), 8 + down * np.arange(len(rows) + 1)
    is_slanted = longest > across - 4
    foot = ys[-1] + (longest * _SLANT + 34 if is_slanted else 38)
    sheet = Sheet(xs[-1] + 8, foot + 12)

    shades = LinearSegmentedColormap.from_list("shares", ["#f3f6f9", BLUE])
    sheet.axes.pcolormesh(xs, ys, shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
    for y, label in zip(ys[:-1], rows, strict=True):
        sheet.write(left - 8, y + down / 2, label, ha="right", color=MUTED)
    slant = {"ha": "right", "rotation": 45} if is_slanted else {"ha": "center"}
    for x, label in zip(xs[:-1], columns, strict=True):
        sheet.write(x + across / 2, ys[-1] + 12, label, color=MUTED, **slant)
    for (row, column), share in np.ndenumerate(shares):
        if counts[row, column] or len(rows) <= 6:
            colour = "white" if share > 0.7 else INK
            sheet.write(
                left + (column + 0.5) * across, 8 + (row + 0.5) * down, texts[row][column], ha="center", color=colour
            )
    sheet.write(xs.mean(), foot, "Predicted", ha="center")
    sheet.write(10, ys.mean(), "Actual", ha="center", rotation=90)
    return sheet
