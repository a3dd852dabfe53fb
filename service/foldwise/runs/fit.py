"""Fits one model on all rows and stores it."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any

from foldwise.core.features.screening import screen_features
from foldwise.core.models.complexity import measure_complexity
from foldwise.core.models.registry import MODELS
from foldwise.runs.description import describe_coefficients, describe_convergence, describe_tree, warn_of_truncation
from foldwise.runs.prediction_table import tabulate_predictions
from foldwise.runs.predictor import Predictor, predict_finite
from foldwise.runs.predictor_format import encode_predictor
from foldwise.runs.problem import check_problem, load_problem
from foldwise.runs.protocol import Checked, Inputs, NewModel, Outcome, RunContext, RunKind, Steps, run_one
from foldwise.runs.truth import ClassTruth
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.fits import FitRequest, FitResult, FitRun
from foldwise.schemas.models import Model
from foldwise.schemas.reports import Report
from foldwise.scoring.notices import as_warnings
from foldwise.scoring.report import build_report


@dataclass(frozen=True)
class Fitted:
    blob: bytes
    # The Model's fields, but for those that only the run knows: its id, `run_id` and `created_at`.
    description: dict[str, Any]
    train: Report
    predictions: bytes


def check(request: FitRequest, dataset: Dataset, inputs: Inputs) -> Checked[FitRequest]:
    request, _, notices = check_problem(request, dataset, inputs)
    return Checked(request, notices)


def steps(request: FitRequest, context: RunContext) -> Steps[Outcome]:
    fitted = yield from run_one(partial(fit_all_rows, request, context.dataset.sha256))
    model = Model(id=context.new_model_id(), run_id=context.run_id, created_at=context.now(), **fitted.description)
    return Outcome(
        result=FitResult(model_id=model.id, model=model, train=fitted.train),
        summary=fitted.train.metrics,
        warnings=[*model.warnings, *fitted.train.warnings],
        files={"predictions": fitted.predictions},
        model=NewModel(model, fitted.blob),
    )


def fit_all_rows(request: FitRequest, dataset_sha256: str, inputs: Inputs) -> Fitted:
    problem = load_problem(request, inputs)
    sample, spec = problem.sample, request.model.model_dump()
    features = sample.table.features
    classes = problem.truth.classes if isinstance(problem.truth, ClassTruth) else None
    model = MODELS[request.model.kind].fit(sample, spec)
    predictor = Predictor(model, problem.kinds, classes, request.threshold, request.costs, dataset_sha256)

    explanation = model.explain(sample, spec, classes.positive if classes else None, request.intervals.confidence)
    tree = describe_tree(predictor, MAX_LISTED)
    output = predict_finite(model, features, sample.rows)
    notices = [
        *screen_features(sample),
        *model.notices,
        *model.warn_of_cells(features, sample.rows),
        *warn_of_truncation(tree),
    ]
    echoed = ("task", "target", "features", "labels", "positive", "threshold", "costs")
    description = {
        **{field: getattr(request, field) for field in echoed},
        "spec": request.model,
        "coefficients": describe_coefficients(explanation.coefficients),
        "tree": tree,
        "importances": explanation.importances,
        "convergence": explanation.convergence and describe_convergence(explanation.convergence),
        "summary": explanation.summary,
        "complexity": asdict(measure_complexity(model.size(sample, spec), sample, output)),
        "warnings": as_warnings(notices),
    }
    predictions = problem.truth.beside(sample.rows, output)
    return Fitted(
        encode_predictor(predictor),
        description,
        build_report(predictions, request),
        tabulate_predictions(predictions, sample.rows),
    )


KIND = RunKind(
    name="fit",
    collection="fits",
    description="Fits a model on all rows, and stores it for predictions and evaluations.",
    request_type=FitRequest,
    run_type=FitRun,
    trains=True,
    check=check,
    steps=steps,
)
