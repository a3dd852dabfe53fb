"""Metrics of how scores order the positive class against the rest."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints, by_lane, ratio
from foldwise.core.metrics import kernels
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
    # The positives' steps, then the negatives'.
    sums: Floats

    @property
    def positives(self) -> Floats:
        return self.sums[..., : self.sums.shape[-1] // 2]

    @property
    def negatives(self) -> Floats:
        return self.sums[..., self.sums.shape[-1] // 2 :]

    @cached_property
    def swept(self) -> Floats:
        """What the metrics need, from one pass; indexed by the constants of `kernels`."""
        positives, negatives = np.split(by_lane(self.sums), 2)
        out = np.zeros((kernels.N_RESULTS, positives.shape[1]))
        kernels.sweep_scores(positives, negatives, self.max_fpr * (1 + ROUNDING), out)
        return out.reshape(kernels.N_RESULTS, *self.sums.shape[:-1])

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
    return Recipe([tally], partial(Ranking, label, max_fpr))


def merged_places(predictions: ClassPredictions) -> Ints:
    """Places where each run of scores that only negatives have is one step. No metric can tell."""
    ranks = predictions.positive_ranks
    has_positive = np.zeros(len(ranks.scores), dtype=bool)
    has_positive[ranks.places[predictions.actual == predictions.classes.positive]] = True
    starts_step = np.concatenate([[False], has_positive[1:] | has_positive[:-1]])
    return np.cumsum(starts_step)[ranks.places]


def summarise_ranking(predictions: ClassPredictions) -> Recipe[Ranking]:
    if not predictions.is_ranked or predictions.no_ranking:
        raise UndefinedError(predictions.no_ranking or NO_SCORES)
    if predictions.classes.positive is None:
        raise UndefinedError(NO_POSITIVE)
    return rank_by_steps(predictions, merged_places(predictions))


def _share_of_positives(r: Ranking, result: int) -> Floats:
    """Of a result that is held against the negatives, and so needs some."""
    return ratio(r.swept[result], r.swept[kernels.POSITIVES] * (r.swept[kernels.NEGATIVES] > 0))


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
        compute=lambda r: ratio(r.swept[kernels.PRECISION_SUM], r.swept[kernels.POSITIVES]),
    ),
    _metric(
        name="ks",
        formula="the largest |true positive rate - false positive rate| over thresholds",
        compute=partial(_share_of_positives, result=kernels.WIDEST_GAP),
        is_maximum=True,
    ),
    _metric(
        name="recall_at_fpr",
        formula="the largest recall of a threshold whose false positive rate is at most max_fpr",
        compute=partial(_share_of_positives, result=kernels.RECALL_AT_FPR),
        denominator=lambda r: r.swept[kernels.POSITIVES],
    ),
)
