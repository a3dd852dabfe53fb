"""Metrics of how scores order the positive class against the rest."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints, ratio
from foldwise.core.metrics.confusion import NO_POSITIVE
from foldwise.core.metrics.metric import UNIT, Metric, Recipe, Tally, UndefinedError
from foldwise.core.predictions import ClassPredictions
from foldwise.wording import quote

NO_SCORES = "It needs `scores` or `probabilities`, and only classes were given."


@dataclass(frozen=True, eq=False)
class Ranking:
    """The weight of each side at each step of a threshold that comes down from the highest score."""

    label: str
    max_fpr: float
    positives: Floats
    negatives: Floats

    @cached_property
    def tp(self) -> Floats:
        return np.cumsum(self.positives, axis=-1)

    @cached_property
    def fp(self) -> Floats:
        return np.cumsum(self.negatives, axis=-1)

    @cached_property
    def tpr(self) -> Floats:
        return _share_of_last(self.tp)

    @cached_property
    def fpr(self) -> Floats:
        return _share_of_last(self.fp)

    @cached_property
    def precision(self) -> Floats:
        """Zero until the first row."""
        return self.tp / np.maximum(self.tp + self.fp, np.finfo(np.float64).tiny)


def _share_of_last(running: Floats) -> Floats:
    last = running[..., -1:]
    return running / np.where(last == 0, np.nan, last)


def rank_by_steps(predictions: ClassPredictions, places: Ints) -> Recipe[Ranking]:
    positive, max_fpr = predictions.classes.positive, predictions.max_fpr
    assert positive is not None
    label, n_steps = predictions.classes.labels[positive], int(places.max()) + 1
    tally = Tally(bins=places + n_steps * (predictions.actual != positive), size=2 * n_steps)
    return Recipe([tally], lambda sums: Ranking(label, max_fpr, sums[..., :n_steps], sums[..., n_steps:]))


def merged_places(predictions: ClassPredictions) -> Ints:
    """Places where each run of scores that only negatives have is one step. No metric can tell."""
    ranks = predictions.positive_ranks
    has_positive = np.zeros(len(ranks.scores), dtype=bool)
    has_positive[ranks.places[predictions.actual == predictions.classes.positive]] = True
    starts_step = np.concatenate([[False], has_positive[1:] | has_positive[:-1]])
    return np.cumsum(starts_step)[ranks.places]


def summarise_ranking(predictions: ClassPredictions) -> Recipe[Ranking]:
    if not predictions.is_ranked:
        raise UndefinedError(NO_SCORES)
    if predictions.classes.positive is None:
        raise UndefinedError(NO_POSITIVE)
    return rank_by_steps(predictions, merged_places(predictions))


def _average_precision(r: Ranking) -> Floats:
    return ratio(np.einsum("...i,...i->...", r.positives, r.precision), r.tp[..., -1])


def _recall_at_fpr(r: Ranking) -> Floats:
    allowed = r.fpr <= r.max_fpr * (1 + ROUNDING)
    return np.where(np.isnan(r.fpr[..., -1]), np.nan, (r.tpr * allowed).max(axis=-1))


def _why_undefined(r: Ranking) -> str:
    which = "No row is" if r.tp[-1] == 0 else "Every row is"
    return f"{which} of class {quote(r.label)}, so there is nothing to rank."


_metric = partial(
    Metric[Ranking],
    task="classification",
    direction="maximize",
    bounds=UNIT,
    inputs=("scores", "positive"),
    summariser=summarise_ranking,
    why_undefined=_why_undefined,
    is_offered=lambda predictions: predictions.is_ranked and predictions.classes.positive is not None,
    is_of_positive_class=True,
)

METRICS = (
    _metric(
        name="average_precision",
        formula="the sum over thresholds of the gain in recall × precision, without interpolation",
        compute=_average_precision,
    ),
    _metric(
        name="ks",
        formula="the largest |true positive rate - false positive rate| over thresholds",
        compute=lambda r: np.abs(r.tpr - r.fpr).max(axis=-1),
    ),
    _metric(
        name="recall_at_fpr",
        formula="the largest recall of a threshold whose false positive rate is at most max_fpr",
        compute=_recall_at_fpr,
    ),
)
