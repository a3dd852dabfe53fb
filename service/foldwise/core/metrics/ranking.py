"""Metrics of how scores order the positive class against the rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from foldwise.core.arrays import ROUNDING, Floats, Ints, as_floats
from foldwise.core.metrics import ranking_kernels as kernels
from foldwise.core.metrics.confusion import NO_POSITIVE
from foldwise.core.metrics.metric import UNIT, Metric, Recipe, Summariser, SumsByUnit, Tally, UndefinedError
from foldwise.core.predictions import ClassPredictions
from foldwise.wording import quote

NO_SCORES = "It needs `scores` or `probabilities`, and only classes were given."


@dataclass(frozen=True, eq=False)
class Ranking:
    """What a threshold finds as it comes down from the highest score; indexed by the constants of the kernels.

    Where a side has no weight, what is divided by that is zero too, which gives NaN.
    """

    label: str
    swept: Floats

    @property
    def area(self) -> Floats:
        return self.swept[kernels.WINS] / (self.swept[kernels.POSITIVES] * self.swept[kernels.NEGATIVES])  # type: ignore[no-any-return]

    def share_of_positives(self, result: int, *, needs_negatives: bool = True) -> Floats:
        share = self.swept[result] / self.swept[kernels.POSITIVES]
        return share * (self.swept[kernels.NEGATIVES] / self.swept[kernels.NEGATIVES]) if needs_negatives else share  # type: ignore[no-any-return]


def _label_of(predictions: ClassPredictions) -> str:
    if not predictions.is_ranked or predictions.no_ranking:
        raise UndefinedError(predictions.no_ranking or NO_SCORES)
    if predictions.classes.positive is None:
        raise UndefinedError(NO_POSITIVE)
    return predictions.classes.labels[predictions.classes.positive]


def tally_steps(predictions: ClassPredictions) -> Tally:
    """The positives' steps, then the negatives'. A run of scores that only negatives have is one step, since no metric
    can tell."""
    ranks, is_positive = predictions.positive_ranks, predictions.actual == predictions.classes.positive
    has_positive = np.zeros(len(ranks.scores), dtype=bool)
    has_positive[ranks.places[is_positive]] = True
    steps: Ints = np.cumsum(np.concatenate([[False], has_positive[1:] | has_positive[:-1]]))
    n_steps = int(steps[-1]) + 1
    return Tally(bins=steps[ranks.places] + n_steps * ~is_positive, size=2 * n_steps)


def _sweep(label: str, max_fpr: float, tp: Floats, fp: Floats) -> Ranking:
    swept = np.empty(kernels.N_RESULTS)
    kernels.sweep_steps(tp, fp, max_fpr * (1 + ROUNDING), swept)
    return Ranking(label, swept)


def _recipe(predictions: ClassPredictions) -> Recipe[Ranking]:
    label, max_fpr = _label_of(predictions), predictions.max_fpr

    def by_unit(matrix: SumsByUnit) -> Any:
        middle = matrix.starts[len(matrix.starts) // 2]
        sides = slice(middle), slice(middle, None)
        hits, alarms = (as_floats(np.bincount(matrix.units[own], matrix.amounts[own])) for own in sides)

        def build(lanes: Floats, shape: tuple[int, ...]) -> Ranking:
            swept = np.zeros((kernels.N_RESULTS, lanes.shape[1]))
            kernels.sweep_units(*matrix, hits, alarms, lanes, max_fpr * (1 + ROUNDING), swept)
            return Ranking(label, swept.reshape(-1, *shape))

        return build

    def build(sums: Floats) -> Ranking:
        return _sweep(label, max_fpr, *np.cumsum(sums.reshape(2, -1), axis=1))

    return Recipe([tally_steps(predictions)], build, by_unit=by_unit)


summarise_ranking = Summariser(_recipe, lambda p: _sweep(_label_of(p), p.max_fpr, p.steps.tp, p.steps.fp))


def _of_constant(
    value: Callable[[ClassPredictions, float], float], *, needs_negatives: bool = True
) -> Callable[[ClassPredictions, list[float], list[float]], float]:
    """`value` takes the positives' share."""

    def of_constant(p: ClassPredictions, _: list[float], shares: list[float]) -> float:
        if p.classes.positive is None or not shares[p.classes.positive]:
            return np.nan
        return value(p, shares[p.classes.positive]) if sum(map(bool, shares)) > needs_negatives else np.nan

    return of_constant


def _allows_few_false_positives(p: ClassPredictions) -> bool:
    is_negative = p.actual != p.classes.positive
    return bool((is_negative.sum() if p.copies is None else p.copies[is_negative].sum()) * p.max_fpr / p.overlap < 5)


def _why_undefined(r: Ranking) -> str:
    which = "No row is" if r.swept[kernels.POSITIVES] == 0 else "Every row is"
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
        compute=lambda r: r.share_of_positives(kernels.PRECISION_SUM, needs_negatives=False),
        of_constant=_of_constant(lambda _, share: share, needs_negatives=False),
    ),
    _metric(
        name="ks",
        formula="the largest |true positive rate - false positive rate| over thresholds",
        compute=lambda r: r.share_of_positives(kernels.WIDEST_GAP),
        of_constant=_of_constant(lambda _, __: 0.0),
        is_maximum=True,
    ),
    _metric(
        name="recall_at_fpr",
        formula="the largest recall of a threshold whose false positive rate is at most max_fpr",
        compute=lambda r: r.share_of_positives(kernels.RECALL_AT_FPR),
        of_constant=_of_constant(lambda p, _: float(p.max_fpr * (1 + ROUNDING) >= 1)),
        denominator=lambda r: r.swept[kernels.POSITIVES],
        rests_on_extremes=_allows_few_false_positives,
    ),
)
