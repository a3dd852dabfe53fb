"""Estimates that are means over folds."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from foldwise.core.inference.folds import FoldMean
from foldwise.core.metrics.scorer import Score
from foldwise.errors import Notice
from foldwise.schemas.reports import Estimate, Interval
from foldwise.wording import quote_all

CORRECTED_T = "corrected_resampled_t"


def estimate_over_folds(scores: Sequence[Score]) -> Estimate:
    mean = FoldMean.of([score.value for score in scores])
    if mean is None:
        return Estimate(value=None, interval=None, undefined=scores[0].undefined, folds_defined=0)
    return Estimate(
        value=mean.mean,
        interval=None,
        undefined=None,
        std=None if mean.variance is None else math.sqrt(mean.variance),
        variance=mean.variance,
        folds_defined=mean.n_defined,
    )


def interval_over_folds(
    scores: Sequence[Score], test_to_train: float, confidence: float, bounds: tuple[float | None, float | None]
) -> Interval | None:
    mean = FoldMean.of([score.value for score in scores])
    ends = mean.interval(test_to_train, confidence) if mean else None
    if ends is None:
        return None
    lower, upper = np.clip(ends, *bounds).tolist()
    return Interval(lower=lower, upper=upper, method=CORRECTED_T)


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
