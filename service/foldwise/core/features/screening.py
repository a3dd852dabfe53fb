"""Warns of columns that should probably not be features. No model sees what is found here."""

import re
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.labels import MISSING, Categories
from foldwise.core.resampling.sample import Sample
from foldwise.core.seeds import random_stream
from foldwise.core.sorting import order_of, rank
from foldwise.core.table import Column
from foldwise.errors import Notice
from foldwise.wording import quote_all

FEWEST_ROWS = 20
FEWEST_IN_A_CLASS = 5
# A count from 1 to 30 may well be a real quantity.
FEWEST_COUNTED = 40
MOST_ROWS = 4000
NEARLY_ALL = 0.9
# A column gives the target away when it leaves less than this share of its variation.
LEFT_OF_CLASSES, LEFT_OF_NUMBERS = 0.03, 0.002
# Whole numbers were drawn without replacement if none are equal, where chance would make so many pairs equal.
MISSING_PAIRS = 12
# An index repeats where tables were stacked, or rows drawn with replacement.
LEAST_DISTINCT_IN_INDEX = 0.1
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|key|index|idx|no|nr))$|[a-z](Id|ID)$")
# What pandas, Dask, R, readr, data.table, KNIME, Spark, polars and SAS call the rows' numbers or names.
_INDEX_NAME = re.compile(
    r"(__index_level_\d+__|__null_dask_index__|Unnamed(: |\.\.|_+)0|\.\.\.1|level_0|index|_N_|#|rn"
    r"|row[\W_]?(names?|id|num|number|no|nr|index|idx)|(monotonically_increasing_id|row_number)\(\).*)([._]\d+)*",
    re.IGNORECASE,
)
# What we, R, Spark, H2O, Excel and others call a first column that has no name. It may be a real feature too.
_FIRST_NAME = re.compile(r"X(\.\d+)?|_c0|(column_?|Column ?|field_?|Var|[CFVX])[01]|[Oo]bs|[Rr]ow")


def screen_features(sample: Sample) -> list[Notice]:
    if len(sample) < FEWEST_ROWS:
        return []
    features, rows = sample.table.features, _some_rows(sample)
    notices = []
    if named := find_ids(sample):
        message = (
            f"These columns name or number the rows, as an id or a saved index does: {quote_all(named)}. A model "
            "can learn rows by heart from them, or the order of the file. `exclude` them unless they describe the rows."
        )
        notices.append(Notice("id_like_feature", message))
    target = _Target.of(sample.table.target, rows)
    if telling := [name for name, column in features.items() if _gives_away(column, target, rows)]:
        message = (
            f"Each of these columns alone all but determines the target: {quote_all(telling)}. If it is only known "
            "after the target is, every score here is too good to be true; `exclude` it. If it is a time or names "
            "groups, split by it with `time_series` or `group_by`."
        )
        notices.append(Notice("possible_leakage", message))
    return notices


def find_ids(sample: Sample) -> list[str]:
    features = sample.table.features.items() if len(sample) >= FEWEST_ROWS else ()
    return [
        name for name, column in features if _is_index(name, column, sample.rows) or _is_id(name, column, sample.rows)
    ]


def _is_index(name: str, column: Column, rows: Ints) -> bool:
    if not _INDEX_NAME.fullmatch(name):
        return False
    values = column.codes[rows] if isinstance(column, Categories) else column[rows]
    is_whole = (values == np.floor(values)).all()
    return bool(is_whole and len(np.unique(values)) >= max(LEAST_DISTINCT_IN_INDEX * len(rows), FEWEST_ROWS))


def _is_id(name: str, column: Column, rows: Ints) -> bool:
    if isinstance(column, Categories):
        if len(column.levels) < NEARLY_ALL * FEWEST_ROWS:
            return False
        codes = column.codes[rows]
        codes = codes[codes != MISSING]
        return len(codes) >= FEWEST_ROWS and int(np.count_nonzero(np.bincount(codes))) >= NEARLY_ALL * len(codes)
    if not _is_whole_and_distinct(column[rows[:MOST_ROWS]]):
        return False
    is_count = len(rows) >= FEWEST_COUNTED and np.ptp(column[rows]) <= len(rows) ** 2 / 2 / MISSING_PAIRS
    return bool(is_count or _ID_NAME.search(name) or _FIRST_NAME.fullmatch(name)) and _is_whole_and_distinct(
        column[rows]
    )


def _is_whole_and_distinct(values: Floats) -> bool:
    return bool((values == np.floor(values)).all() and np.diff(np.sort(values)).all())


def _some_rows(sample: Sample) -> Ints:
    """In random order, so that a sorted file suggests nothing. A rare class keeps all its rows."""
    random = random_stream(0, "screening")
    if not sample.table.n_classes:
        return sample.rows[random.choice(len(sample), min(len(sample), MOST_ROWS), replace=False)]
    codes, most = sample.class_codes, max(MOST_ROWS // sample.table.n_classes, FEWEST_ROWS)
    by_class = np.split(np.argsort(codes.astype(np.uint16), kind="stable"), np.bincount(codes).cumsum()[:-1])
    chosen = [own[random.choice(len(own), most, replace=False)] if len(own) > most else own for own in by_class]
    return np.asarray(random.permutation(sample.rows[np.sort(np.concatenate(chosen))]))


@dataclass(frozen=True, eq=False)
class _Target:
    """Of the screened rows: their classes, or their numbers and the ranks of those, each standardised."""

    codes: Ints | None = None
    numbers: Floats | None = None
    ranks: Floats | None = None

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, column: Column, rows: Ints) -> "_Target":
        if isinstance(column, Categories):
            return cls(codes=column.codes[rows])
        return cls(
            None,
            _standardised(column[rows]),
            _standardised(rank(column[rows])[1].astype(np.float64)),
        )


def _standardised(values: Floats) -> Floats:
    return np.asarray((values - values.mean()) / values.std())


@np.errstate(all="ignore")
def _gives_away(column: Column, target: _Target, rows: Ints) -> bool:
    """Whether rows that are neighbours in this column nearly always have the same target."""
    values = column.codes[rows] if isinstance(column, Categories) else column[rows]
    # The rows are in random order, and so are ties.
    order = order_of(values)
    are_close = np.diff(values[order]) == 0 if isinstance(column, Categories) else np.ones(len(rows) - 1, dtype=bool)
    if (n_close := np.count_nonzero(are_close)) < len(are_close) / 2:
        return False
    if target.codes is not None:
        sizes = np.bincount(target.codes)
        if np.count_nonzero(sizes >= FEWEST_IN_A_CLASS) < 2:
            return False
        # Along a number, classes must meet somewhere.
        borders = 0 if isinstance(column, Categories) else np.count_nonzero(sizes) - 1
        changes = np.count_nonzero(np.diff(target.codes[order])[are_close]) - borders
        return bool(changes < LEFT_OF_CLASSES * n_close * (1 - np.sum((sizes / len(rows)) ** 2)))
    assert target.numbers is not None
    assert target.ranks is not None
    left = np.square(np.diff(target.numbers[order])[are_close]).sum() / n_close / 2
    if not isinstance(column, Categories):
        # The variance of 0, 1, …, n - 1 is (n² - 1) / 12.
        covariance = (target.ranks[order] * np.arange(len(rows))).sum() / len(rows)
        left = np.fmin(left, 1 - covariance**2 * 12 / (len(rows) ** 2 - 1))
    return bool(left < LEFT_OF_NUMBERS)
