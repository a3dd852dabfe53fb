"""Builds a Report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.inference.estimator import Estimator
from foldwise.core.metrics.baseline import baseline_scores
from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.metrics.confusion import summarise_confusion
from foldwise.core.metrics.metric import Metric, Statistic
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.schemas.reports import ConfusionMatrix, Curves, Report, ReportOptions
from foldwise.scoring.curves import ClassCurves, draw_residuals
from foldwise.scoring.estimates import class_statistics, describe_classes, estimate_metrics, make_estimators
from foldwise.scoring.notices import as_warnings, warn_of_report


def build_report(predictions: Predictions, options: ReportOptions) -> Report:
    (estimator,) = make_estimators([predictions], options)
    return report_on(predictions, estimator, choose_metrics(options.metrics, predictions), options)


def report_on(
    predictions: Predictions, estimator: Estimator, metrics: Sequence[Metric[Any]], options: ReportOptions
) -> Report:
    scorer = estimator.scorer
    scored = scorer.predictions
    scores = {metric: scorer.score(metric) for metric in metrics}
    curves = ClassCurves(scored, scorer, options.curve_points) if isinstance(scored, ClassPredictions) else None
    unsure = estimator if options.intervals.method != "none" and len(scored) else None
    if unsure:
        wanted: list[Statistic[Any]] = [
            m for m, s in scores.items() if s.value is not None and unsure.needs_replicates(m)
        ]
        if isinstance(scored, ClassPredictions) and scored.predicted is not None:
            wanted += class_statistics(unsure).values()
        if curves and not unsure.uses_formulas:
            wanted += curves.statistics
        unsure.resample(wanted)

    report = Report(
        task=predictions.task,
        n_rows=len(predictions) if predictions.copies is None else round(float(np.sum(predictions.copies))),
        metrics=estimate_metrics(scores, unsure),
        baseline=baseline_scores(metrics, scored, scored),
        curves=Curves(),
        warnings=[],
    )
    if isinstance(scored, ClassPredictions):
        assert curves is not None
        report.curves, report.best_thresholds = curves.draw(unsure), curves.best_thresholds()
        _add_classes(report, scored, scorer, unsure)
    else:
        report.curves = draw_residuals(scored, options.curve_points)
    report.warnings = as_warnings(warn_of_report(report, scores, scored, unsure))
    return report


def _add_classes(report: Report, predictions: ClassPredictions, scorer: Scorer, estimator: Estimator | None) -> None:
    report.labels = list(predictions.classes.labels)
    report.positive = predictions.classes.positive_label
    report.threshold = predictions.threshold
    if predictions.is_by_costs and predictions.costs and predictions.n_classes == 2:
        report.threshold = predictions.costs.break_even(predictions.classes.positive or 0)
    report.classes = []
    if predictions.predicted is not None and len(predictions):
        confusion = scorer.summary(summarise_confusion)
        report.confusion_matrix = ConfusionMatrix(labels=report.labels, counts=confusion.matrix().tolist())
        report.classes = describe_classes(confusion, estimator)
