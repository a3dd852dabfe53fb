"""Builds a Report."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.core.inference.estimator import Estimator
from foldwise.core.metrics.baseline import baseline_scores
from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.metrics.confusion import CLASS_RATES, summarise_confusion
from foldwise.core.metrics.metric import Metric, Statistic
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.schemas.reports import ConfusionMatrix, Curves, Report, ReportOptions
from foldwise.schemas.scores import ClassificationScoreRequest
from foldwise.scoring.bands import add_bands, band_statistics
from foldwise.scoring.curves import draw_class_curves, draw_residuals
from foldwise.scoring.estimates import describe_classes, estimate_metrics, make_estimators
from foldwise.scoring.mismatches import warn_of_labels, warn_of_scores
from foldwise.scoring.notices import as_warnings, heeded_metrics, warn_of_report


def build_report(predictions: Predictions, options: ReportOptions) -> Report:
    (estimator,) = make_estimators([predictions], options)
    report = report_on(predictions, estimator, choose_metrics(options.metrics, predictions), options)
    if isinstance(options, ClassificationScoreRequest) and isinstance(predictions, ClassPredictions):
        of_labels = warn_of_labels(predictions) if options.labels is None else []
        of_scores = [] if options.predicted is None else warn_of_scores(predictions)
        report.warnings[:0] = as_warnings([*of_labels, *of_scores])
    return report


def report_on(
    predictions: Predictions,
    estimator: Estimator,
    metrics: Sequence[Metric[Any]],
    options: ReportOptions,
    asked: Sequence[str] | None = None,
) -> Report:
    """The warnings are about the metrics `asked` for, by default the options'; with none, about the usual ones."""
    scorer = estimator.scorer
    scored = scorer.predictions
    scores = dict(zip(metrics, scorer.score_all(metrics).values(), strict=True))
    if isinstance(scored, ClassPredictions):
        curves, best_thresholds = draw_class_curves(scored, scorer, options.curve_points)
    else:
        curves, best_thresholds = draw_residuals(scored, options.curve_points), None
    unsure = estimator if options.intervals.method != "none" and len(scored) else None
    if unsure:
        _resample([metric for metric, score in scores.items() if score.value is not None], curves, unsure)
    report = Report(
        task=predictions.task,
        n_rows=len(predictions) if predictions.copies is None else round(float(np.sum(predictions.copies))),
        metrics=estimate_metrics(scores, unsure),
        baseline=baseline_scores(metrics, scored, scored),
        curves=curves,
        best_thresholds=best_thresholds,
        warnings=[],
    )
    if isinstance(scored, ClassPredictions):
        _add_classes(report, scored, scorer, unsure)
        if unsure:
            add_bands(report.curves, scored, unsure)
    asked = options.metrics if asked is None else asked
    names = heeded_metrics(asked, report.metrics)
    heeded = {metric: score for metric, score in scores.items() if metric.name in names}
    report.warnings = as_warnings(warn_of_report(report, heeded, scored, unsure, were_named=bool(asked)))
    return report


def _resample(metrics: Sequence[Metric[Any]], curves: Curves, estimator: Estimator) -> None:
    """All that the report will want, in one pass over the replicates."""
    wanted: list[Statistic[Any]] = [metric for metric in metrics if metric.has_interval]
    predictions = estimator.scorer.predictions
    if isinstance(predictions, ClassPredictions) and predictions.predicted is not None:
        wanted += [rate.statistic for rate in CLASS_RATES]
    # Resampling is where memory peaks.
    predictions.spare_memory()
    estimator.resample([*filter(estimator.needs_replicates, wanted), *band_statistics(curves, estimator)])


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
