"""Scores with their intervals, for one set of predictions."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.core.inference.bounds import Bounds
from foldwise.core.inference.estimator import Estimator, estimators_of
from foldwise.core.metrics.confusion import CLASS_RATES, ClassRate, Confusion
from foldwise.core.metrics.confusion_kernels import FN, FP, SUPPORT, TN, TP
from foldwise.core.metrics.metric import UNIT, Metric
from foldwise.core.metrics.scorer import Score
from foldwise.core.predictions import Predictions
from foldwise.schemas.reports import ClassReport, Estimate, Interval, Seeded


def make_estimators(
    candidates: Sequence[Predictions], options: Seeded, has_exact_tails: bool = False
) -> list[Estimator]:
    intervals = options.intervals
    return estimators_of(
        candidates,
        confidence=intervals.confidence,
        resamples=intervals.resamples,
        seed=options.seed,
        always_resample=intervals.method == "bootstrap",
        has_exact_tails=has_exact_tails,
    )


def as_interval(bounds: Bounds | None) -> Interval | None:
    return None if bounds is None else Interval.model_validate(bounds)


def ends_of(estimate: Estimate) -> tuple[float, float] | None:
    return None if estimate.interval is None else (estimate.interval.lower, estimate.interval.upper)


def estimate_metrics(scores: Mapping[Metric[Any], Score], estimator: Estimator | None) -> dict[str, Estimate]:
    return {
        metric.name: Estimate(
            value=score.value,
            interval=as_interval(estimator.interval(metric, score.value))
            if estimator and score.value is not None
            else None,
            undefined=score.undefined,
        )
        for metric, score in scores.items()
    }


def describe_classes(confusion: Confusion, estimator: Estimator | None) -> list[ClassReport]:
    estimates = {rate.name: _estimate_rate(rate, confusion, estimator) for rate in CLASS_RATES}
    counts = confusion.by_class[: SUPPORT + 1].T.tolist()
    return [
        ClassReport(
            label=label,
            support=own[SUPPORT],
            tp=own[TP],
            fp=own[FP],
            fn=own[FN],
            tn=own[TN],
            metrics={name: by_class[index] for name, by_class in estimates.items()},
        )
        for index, (label, own) in enumerate(zip(confusion.classes.labels, counts, strict=True))
    ]


def _estimate_rate(rate: ClassRate, confusion: Confusion, estimator: Estimator | None) -> list[Estimate]:
    values = rate.by_class(confusion)
    ends = estimator.ends(rate.statistic, values) if estimator else None
    estimates = []
    for index, value in enumerate(values.tolist()):
        if math.isnan(value):
            reason = rate.why_undefined(confusion.classes.labels[index])
            estimates.append(Estimate(value=None, interval=None, undefined=reason))
        else:
            bounds = (
                Bounds(float(ends[0][index]), float(ends[1][index]), ends[2]).settled(value, UNIT) if ends else None
            )
            estimates.append(Estimate(value=value, interval=as_interval(bounds), undefined=None))
    return estimates
