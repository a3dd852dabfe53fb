"""Builds a Report."""

import numpy as np

from foldwise.core.arrays import finite_or_none
from foldwise.core.metrics.baseline import baseline_scores
from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.metrics.confusion import CLASS_RATES, Confusion, summarise_confusion
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.schemas.reports import ClassReport, ConfusionMatrix, Estimate, Report, ReportOptions
from foldwise.scoring.curves import draw_curves
from foldwise.scoring.notices import as_warnings, warn_of_baseline, warn_of_probabilities, warn_of_undefined


def build_report(predictions: Predictions, options: ReportOptions) -> Report:
    metrics = choose_metrics(options.metrics, predictions)
    scorer = Scorer(predictions)
    scored = scorer.predictions
    scores = {metric.name: scorer.score(metric) for metric in metrics}
    baseline = baseline_scores(metrics, scored, scored)
    notices = [
        *warn_of_baseline({name: score.value for name, score in scores.items()}, baseline),
        *warn_of_undefined(scores),
        *warn_of_probabilities(scored, scores),
    ]
    report = Report(
        task=predictions.task,
        n_rows=len(predictions) if predictions.copies is None else round(float(np.sum(predictions.copies))),
        metrics={name: Estimate(value=s.value, interval=None, undefined=s.undefined) for name, s in scores.items()},
        baseline=baseline,
        curves=draw_curves(scored, options.curve_points),
        warnings=as_warnings(notices),
    )
    if isinstance(scored, ClassPredictions):
        report.labels = list(scored.classes.labels)
        report.positive = scored.classes.positive_label
        report.threshold = scored.threshold
        report.classes = []
        if scored.predicted is not None and len(scored):
            confusion = scorer.summary(summarise_confusion)
            report.confusion_matrix = ConfusionMatrix(labels=report.labels, counts=confusion.counts.tolist())
            report.classes = _describe_classes(confusion)
    return report


def _describe_classes(confusion: Confusion) -> list[ClassReport]:
    values = {rate: rate.by_class(confusion) for rate in CLASS_RATES}
    return [
        ClassReport(
            label=label,
            support=confusion.support[index],
            tp=confusion.tp[index],
            fp=confusion.fp[index],
            fn=confusion.fn[index],
            tn=confusion.tn[index],
            metrics={
                rate.name: Estimate(
                    value=(value := finite_or_none(by_class[index])),
                    interval=None,
                    undefined=rate.why_undefined(label) if value is None else None,
                )
                for rate, by_class in values.items()
            },
        )
        for index, label in enumerate(confusion.classes.labels)
    ]
