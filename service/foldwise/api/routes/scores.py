"""Scoring, and the catalogue of metrics."""

from collections.abc import Callable
from typing import TypeVar

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.api.dependencies import call_limits
from foldwise.api.routing import make_router
from foldwise.schemas.reports import MetricPage, Report, ReportOptions
from foldwise.schemas.scores import (
    ClassificationScoreRequest,
    ConfusionScoreRequest,
    FoldScoreRequest,
    FoldScoreResult,
    RegressionScoreRequest,
)
from foldwise.services import scores
from foldwise.services.call_limits import CallLimits

Body = TypeVar("Body", bound=ReportOptions)
FEW_ROWS, FEW_CLASSES = 2000, 20

router = make_router("/v1", "scores")


@router.get("/metrics")
def list_metrics() -> MetricPage:
    """Every metric, with its task, direction, range, inputs and formula."""
    return scores.list_metrics()


@router.post("/scores/classification", response_model=Report)
async def score_classification(body: ClassificationScoreRequest, request: Request) -> Response:
    """Scores predicted classes, scores or probabilities against the actual classes."""
    return await _reply(scores.score_classification, body, request, _is_brief(body))


@router.post("/scores/confusion", response_model=Report)
async def score_confusion(body: ConfusionScoreRequest, request: Request) -> Response:
    """Scores a confusion matrix of frequencies."""
    return await _reply(scores.score_confusion, body, request, len(body.labels) <= FEW_CLASSES)


@router.post("/scores/regression", response_model=Report)
async def score_regression(body: RegressionScoreRequest, request: Request) -> Response:
    """Scores predicted numbers against the actual ones."""
    return await _reply(scores.score_regression, body, request, len(body.actual) <= FEW_ROWS)


@router.post("/scores/folds")
def score_folds(body: FoldScoreRequest) -> FoldScoreResult:
    """Estimates and compares fold scores from a cross-validation done elsewhere, by the corrected resampled t."""
    return scores.score_folds(body)


def _is_brief(body: ClassificationScoreRequest) -> bool:
    named = [*(body.labels or ()), *(body.probabilities or ())]
    return (
        len(body.actual) <= FEW_ROWS and len({*body.actual, *(body.predicted or ())[:FEW_ROWS], *named}) <= FEW_CLASSES
    )


async def _reply(score: Callable[[Body, CallLimits], Report], body: Body, request: Request, is_small: bool) -> Response:
    """A call that takes a millisecond or so is answered on the event loop, since a thread would double that."""
    limits = await call_limits(request)

    def answer() -> Response:
        return Response(score(body, limits).model_dump_json(), media_type="application/json")

    return answer() if is_small and body.intervals.method == "none" else await run_in_threadpool(answer)
