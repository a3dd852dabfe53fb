"""Scoring, and the catalogue of metrics."""

from foldwise.api.dependencies import Limits
from foldwise.api.routing import make_router
from foldwise.schemas.reports import MetricPage, Report
from foldwise.schemas.scores import (
    ClassificationScoreRequest,
    ConfusionScoreRequest,
    FoldScoreRequest,
    FoldScoreResult,
    RegressionScoreRequest,
)
from foldwise.services import scores

router = make_router("/v1", "scores")


@router.get("/metrics")
def list_metrics() -> MetricPage:
    """Every metric, with its task, direction, range, inputs and formula."""
    return scores.list_metrics()


@router.post("/scores/classification")
def score_classification(body: ClassificationScoreRequest, limits: Limits) -> Report:
    """Scores predicted classes, scores or probabilities against the actual classes."""
    return scores.score_classification(body, limits)


@router.post("/scores/confusion")
def score_confusion(body: ConfusionScoreRequest, limits: Limits) -> Report:
    """Scores a confusion matrix of frequencies."""
    return scores.score_confusion(body, limits)


@router.post("/scores/regression")
def score_regression(body: RegressionScoreRequest, limits: Limits) -> Report:
    """Scores predicted numbers against the actual ones."""
    return scores.score_regression(body, limits)


@router.post("/scores/folds")
def score_folds(body: FoldScoreRequest) -> FoldScoreResult:
    """Estimates and compares fold scores from a cross-validation done elsewhere, by the corrected resampled t."""
    return scores.score_folds(body)
