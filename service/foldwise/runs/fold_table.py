"""A cross-validation's folds, one by one."""

import numpy as np
import polars as pl

from foldwise.core.metrics.catalogue import CATALOGUE
from foldwise.core.metrics.scorer import score_under
from foldwise.runs.out_of_fold import OutOfFold
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.cross_validations import FoldResult
from foldwise.tables.frame import Frame

_PLACE = ("repeat", "fold", "n_train", "n_test")
# The metrics that one row alone has a value of.
_OF_ONE_ROW = ("accuracy", "misclassification_rate", "log_loss", "brier", "mean_cost", "total_cost")
_OF_ONE_NUMBER = ("mae", "mse", "rmse", "mean_signed_difference", "mape")
_ROWS_AT_ONCE = 64


def tabulate_folds(tested: OutOfFold) -> Frame:
    folds = tested.folds
    if tested.is_pooled:
        return _tabulate_rows(tested)
    frame = {name: pl.Series([getattr(fold, name) for fold in folds]) for name in ("repeat", "fold", "n_train")}
    frame["n_test"] = pl.Series([len(fold.rows) for fold in folds])
    return frame | {
        name: pl.Series([f.scores[name].value for f in folds], dtype=pl.Float64) for name in folds[0].scores
    }


def list_folds(table: Frame) -> list[FoldResult]:
    cells = {name: column.head(MAX_LISTED).to_list() for name, column in table.items()}
    rows = (dict(zip(cells, row, strict=True)) for row in zip(*cells.values(), strict=True))
    return [FoldResult(**{name: row.pop(name) for name in _PLACE}, metrics=row) for row in rows]


def _tabulate_rows(tested: OutOfFold) -> Frame:
    n_rows, names = len(tested.rows), list(tested.folds[0].scores)
    metrics = [CATALOGUE[name] for name in names if name in (*_OF_ONE_ROW, *_OF_ONE_NUMBER)]
    blocks = (tested.predictions.take(rows) for rows in np.array_split(np.arange(n_rows), -(-n_rows // _ROWS_AT_ONCE)))
    values = np.hstack([score_under(np.diag(block.mass), metrics, block) for block in blocks])
    by_name = {metric.name: own for metric, own in zip(metrics, values, strict=True)}
    place = np.broadcast_arrays(1, np.arange(1, n_rows + 1), n_rows - 1, 1)
    return {name: pl.Series(column) for name, column in zip(_PLACE, place, strict=True)} | {
        name: pl.Series(by_name.get(name, np.full(n_rows, np.nan)), nan_to_null=True) for name in names
    }
