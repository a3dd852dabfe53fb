"""A run's predictions as a table to download."""

import polars as pl

from foldwise.core.arrays import Floats, Ints
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.tables.frame import Frame
from foldwise.tables.parquet_files import to_quick_parquet


def label_column(labels: tuple[str, ...], codes: Ints) -> pl.Series:
    return pl.Series(labels, dtype=pl.String).gather(codes)


def probability_columns(labels: tuple[str, ...], probabilities: Floats) -> Frame:
    return {f"probability_{label}": pl.Series(probabilities[:, index]) for index, label in enumerate(labels)}


def tabulate_predictions(
    predictions: Predictions, rows: Ints, repeats: Ints | None = None, folds: Ints | None = None
) -> bytes:
    """`row` is the place in the dataset, from 0. Without folds, `repeat` and `fold` are missing."""
    absent = pl.Series(dtype=pl.Int64).clear(len(rows))
    frame = {
        "row": pl.Series(rows),
        "repeat": absent if repeats is None else pl.Series(repeats),
        "fold": absent if folds is None else pl.Series(folds),
    }
    if not isinstance(predictions, ClassPredictions):
        return to_quick_parquet(
            frame | {"actual": pl.Series(predictions.actual), "predicted": pl.Series(predictions.predicted)}
        )
    labels, predicted = predictions.classes.labels, predictions.predicted
    frame["actual"] = label_column(labels, predictions.actual)
    frame["predicted"] = absent.cast(pl.String) if predicted is None else label_column(labels, predicted)
    if predictions.probabilities is not None:
        frame |= probability_columns(labels, predictions.probabilities)
    elif predictions.scores is not None:
        frame["score"] = pl.Series(predictions.scores)
    return to_quick_parquet(frame)
