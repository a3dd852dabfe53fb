"""Fits one model on all rows and stores it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from foldwise.core.arrays import Floats
from foldwise.predictors.predictor import predict_finite
from foldwise.runs.fitting.checking import check_problem, tasks_of
from foldwise.runs.fitting.problem import load_problem
from foldwise.runs.fitting.specs import training_of
from foldwise.runs.fitting.validation import cut_into_parts
from foldwise.runs.fitting.whole_fit import WholeFit, fit_all_rows
from foldwise.runs.prediction_table import tabulate_predictions
from foldwise.runs.protocol import Batch, Checked, Inputs, Outcome, RunContext, RunKind, Steps, Task, run_one
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.fits import FitRequest, FitResult, FitRun
from foldwise.schemas.reports import Report
from foldwise.scoring.report import build_report
from foldwise.tasks.registry import task_of

MOST_PARTS = 8
# The parts pass through the worker, whose memory has no cap, so an ensemble that may hold more numbers is one task.
MOST_NUMBERS_IN_PARTS = 100_000_000


def check(request: FitRequest, dataset: Dataset, inputs: Inputs) -> Checked[FitRequest]:
    problem = check_problem(request, dataset, inputs, tasks_of(request.model, request.rebalance))
    problem.rebalance(request.rebalance, request.model)
    return problem.done(model=problem.model(request.model))


def steps(request: FitRequest, context: RunContext) -> Steps[Outcome]:
    tasks = [partial(_fit_members, request, numbers) for numbers in _cut_into_parts(request, context.dataset)]
    if tasks:
        members = [member for part in (yield Batch(tasks, 2)) for member in part]
        joins: list[Task] = [
            partial(_store, request, context.dataset, members),
            partial(_score_joined, request, members),
        ]
        fit, (train, predictions) = yield Batch(joins)
    else:
        fit, train, predictions = yield from run_one(partial(fit_and_score, request, context.dataset))
    new = fit.as_new_model(context)
    return Outcome(
        result=FitResult(model_id=new.description.id, model=new.description, train=train),
        summary=train.metrics,
        warnings=[*new.description.warnings, *train.warnings],
        files={"predictions": predictions},
        model=new,
    )


def _cut_into_parts(request: FitRequest, dataset: Dataset) -> list[range]:
    training = training_of([request.model], request.rebalance)
    n_numbers = dataset.n_rows * training.kind.count_members(training.specs[0]) * (len(request.labels or ()) + 2)
    return cut_into_parts(training, dataset, MOST_PARTS) if n_numbers <= MOST_NUMBERS_IN_PARTS else []


def _fit_members(request: FitRequest, numbers: range, inputs: Inputs) -> list[Any]:
    training = training_of([request.model], None)
    return training.kind.fit_part(load_problem(request, inputs).sample, training.specs[0], numbers).pack_members()


def _store(request: FitRequest, dataset: Dataset, members: Sequence[Any], inputs: Inputs) -> WholeFit:
    return fit_all_rows(request, load_problem(request, inputs), dataset, members)[0]


def _score_joined(request: FitRequest, members: Sequence[Any], inputs: Inputs) -> tuple[Report, bytes]:
    sample = load_problem(request, inputs).sample
    model = training_of([request.model], None).kind.join(sample, members)
    return _score(request, predict_finite(model, sample.table.features, sample.rows), inputs)


def fit_and_score(request: FitRequest, dataset: Dataset, inputs: Inputs) -> tuple[WholeFit, Report, bytes]:
    fit, output = fit_all_rows(request, load_problem(request, inputs), dataset)
    return fit, *_score(request, output, inputs)


def _score(request: FitRequest, output: Floats, inputs: Inputs) -> tuple[Report, bytes]:
    problem = load_problem(request, inputs)
    predictions = problem.truth.beside(problem.sample.rows, output)
    return build_report(task_of(request), predictions, request), tabulate_predictions(predictions, problem.sample.rows)


KIND = RunKind(
    name="fit",
    collection="fits",
    description="Fits a model on all rows, and stores it for predictions and evaluations.",
    request_type=FitRequest,
    run_type=FitRun,
    datasets={"data": "train"},
    check=check,
    steps=steps,
)
