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

    shown, counts = shown_classes(matrix), np.array(matrix.counts)
    totals = counts.sum(axis=1, keepdims=True)
    shares = (counts / np.where(totals > 0, totals, 1))[np.ix_(shown, shown)]
    texts = [[number(counts[row, column]) for column in shown] for row in shown]
    labels = shorten_all([matrix.labels[place] for place in shown], 10)

    size, longest = len(shown), FONT * max(map(width, labels))
    left = 34 + longest
    across = max((WIDTH - left - 8) / size, FONT * max(width(text) for row in texts for text in row) + 8, 26)
    down = min(max(230 / size, 26), 100)
    is_slanted = longest > across - 4
    bottom = 8 + size * down
    foot = bottom + (longest * _SLANT + 34 if is_slanted else 38)
    sheet = Sheet(left + size * across + 8, foot + 12)

    shades = LinearSegmentedColormap.from_list("shares", ["#f3f6f9", BLUE])
    edges = left + across * np.arange(size + 1), 8 + down * np.arange(size + 1)
    sheet.axes.pcolormesh(*edges, shares, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=1.5)
    for place, label in enumerate(labels):
        x, y = left + (place + 0.5) * across, 8 + (place + 0.5) * down
        sheet.write(left - 8, y, label, ha="right", color=MUTED)
        slant = {"ha": "right", "rotation": 45} if is_slanted else {"ha": "center"}
        sheet.write(x, bottom + 12, label, color=MUTED, **slant)
        for column, text in enumerate(texts[place]):
            if text != "0" or size <= 6:
                colour = "white" if shares[place, column] > 0.7 else INK
                sheet.write(left + (column + 0.5) * across, y, text, ha="center", color=colour)
    sheet.write(left + size * across / 2, foot, "Predicted", ha="center")
    sheet.write(10, 8 + size * down / 2, "Actual", ha="center", rotation=90)
    return sheet
