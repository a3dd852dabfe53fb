"""Scores a dataset's prediction columns, or a stored model on a dataset."""

from functools import partial

from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.predictions import ClassPredictions
from foldwise.runs.prediction_table import tabulate_predictions
from foldwise.runs.protocol import Checked, Inputs, Outcome, RunContext, RunKind, Steps, run_one
from foldwise.runs.sources import ScoredRows
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.evaluations import EvaluationRequest, EvaluationResult, EvaluationRun
from foldwise.scoring.notices import as_warnings
from foldwise.scoring.report import build_report


def check(request: EvaluationRequest, dataset: Dataset, inputs: Inputs) -> Checked[EvaluationRequest]:
    scored = ScoredRows(request, {"": request}, dataset, inputs)
    predictions = scored.predictions_of("").predictions
    choose_metrics(request.metrics, predictions)
    filled: dict[str, object] = {"task": scored.task, "costs": scored.request.costs}
    if isinstance(predictions, ClassPredictions):
        classes = predictions.classes
        filled |= {
            "labels": list(classes.labels),
            "positive": classes.positive_label,
            "threshold": predictions.threshold,
        }
    return Checked(request.model_copy(update=filled), scored.notices, [request.model_id] if request.model_id else [])


def steps(request: EvaluationRequest, context: RunContext) -> Steps[Outcome]:
    return (yield from run_one(partial(evaluate, request, context.dataset)))


def evaluate(request: EvaluationRequest, dataset: Dataset, inputs: Inputs) -> Outcome:
    scored = ScoredRows(request, {"": request}, dataset, inputs)
    source = scored.predictions_of("")
    report = build_report(source.predictions, request)
    return Outcome(
        result=EvaluationResult(report=report, metrics=report.metrics),
        summary=report.metrics,
        warnings=[*as_warnings(source.notices), *report.warnings],
        files={"predictions": tabulate_predictions(source.predictions, scored.rows)},
    )


KIND = RunKind(
    name="evaluation",
    collection="evaluations",
    description="Scores a dataset's prediction columns, or a stored model's predictions for it.",
    request_type=EvaluationRequest,
    run_type=EvaluationRun,
    trains=False,
    check=check,
    steps=steps,
)
