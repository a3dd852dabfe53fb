"""Estimates and pairs that are means over folds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from foldwise.core.inference.bounds import Bounds
from foldwise.core.inference.folds import FoldMean, compare_folds
from foldwise.core.metrics.metric import UNBOUNDED
from foldwise.core.metrics.scorer import Score
from foldwise.errors import Notice
from foldwise.schemas.pairs import Pair
from foldwise.schemas.reports import Estimate, Intervals
from foldwise.scoring.estimates import as_interval
from foldwise.scoring.pairs import Contest
from foldwise.wording import quote_all

Limits = tuple[float | None, float | None]


def mean_over_folds(scores: Sequence[Score]) -> Estimate:
    """Without an interval."""
    mean = FoldMean.of([score.value for score in scores])
    if mean is None:
        return Estimate(value=None, interval=None, undefined=scores[0].undefined, folds_defined=0)
    return _as_estimate(mean, None)


@dataclass(frozen=True)
class FoldDesign:
    """`pooled` is the same quantity over all rows together. Its interval stands in where the folds
    show no spread: one holdout, or folds that are all perfect."""

    test_to_train: float
    intervals: Intervals

    def estimate(self, scores: Sequence[Score], limits: Limits = UNBOUNDED, pooled: Estimate | None = None) -> Estimate:
        mean = FoldMean.of([score.value for score in scores])
        if mean is None or self.intervals.method == "none":
            return mean_over_folds(scores)
        bounds = mean.interval(self.test_to_train, self.intervals.confidence) or _borrow(mean, pooled)
        return _as_estimate(mean, bounds.settled(mean.mean, limits) if bounds else None)

    def compare(
        self,
        contest: Contest,
        a: Sequence[Score],
        b: Sequence[Score],
        limits: Limits = UNBOUNDED,
        pooled: Estimate | None = None,
    ) -> Pair:
        compared = compare_folds(
            [s.value for s in a], [s.value for s in b], self.test_to_train, self.intervals.confidence
        )
        if compared is None:
            return contest.undefined("No fold has a value for both.")
        mean, tested = compared
        bounds = tested.bounds or _borrow(mean, pooled)
        return contest.settle(_as_estimate(mean, bounds.settled(mean.mean, limits) if bounds else None), tested)


def _borrow(mean: FoldMean, pooled: Estimate | None) -> Bounds | None:
    if pooled is None or pooled.value is None or pooled.interval is None:
        return None
    shift = mean.mean - pooled.value
    return Bounds(pooled.interval.lower + shift, pooled.interval.upper + shift, pooled.interval.method)


def _as_estimate(mean: FoldMean, bounds: Bounds | None) -> Estimate:
    return Estimate(
        value=mean.mean,
        interval=as_interval(bounds),
        undefined=None,
        std=None if mean.variance is None else math.sqrt(mean.variance),
        variance=mean.variance,
        folds_defined=mean.n_defined,
    )


def warn_of_undefined_folds(folds: Sequence[Mapping[str, Score]]) -> list[Notice]:
    names_by_finding = defaultdict(list)
    for name in folds[0]:
        reasons = [fold[name].undefined for fold in folds if fold[name].undefined]
        left_out = [fold[name].left_out for fold in folds if fold[name].left_out]
        if reasons:
            finding = f"has no value in {len(reasons):,} of {len(folds):,} folds, which its mean leaves out"
            names_by_finding[f"{finding}. {reasons[0]}"].append(name)
        elif left_out:
            finding = f"leaves out classes that have no value in {len(left_out):,} of {len(folds):,} folds"
            names_by_finding[f"{finding}, such as {quote_all(left_out[0])}."].append(name)
    return [
        Notice("undefined_metric", f"{'Each of ' * (len(names) > 1)}{', '.join(names)} {finding}")
        for finding, names in names_by_finding.items()
    ]
