"""Scores a way of fitting on rows that each fit has not seen."""

from collections.abc import Sequence
from functools import partial

from foldwise.core.features.screening import screen_features
from foldwise.errors import Notice
from foldwise.runs.checking import check_problem, tasks_of
from foldwise.runs.fold_table import list_folds, tabulate_folds
from foldwise.runs.folds import ScoredFold, Wanted
from foldwise.runs.out_of_fold import OutOfFold
from foldwise.runs.protocol import Checked, Inputs, Outcome, RunContext, RunKind, Steps, run_one
from foldwise.runs.specs import training_of
from foldwise.runs.splitting import columns_of
from foldwise.runs.validation import Validation
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.cross_validations import CrossValidationRequest, CrossValidationResult, CrossValidationRun
from foldwise.schemas.datasets import Dataset
from foldwise.scoring.notices import as_warnings, warn_of_overfitting
from foldwise.scoring.report import report_on
from foldwise.tables.frame import height
from foldwise.tables.parquet_files import to_parquet


def check(request: CrossValidationRequest, dataset: Dataset, inputs: Inputs) -> Checked[CrossValidationRequest]:
    implied = tasks_of(request.model, request.rebalance)
    problem = check_problem(request, dataset, inputs, implied, columns_of(request.split))
    model = problem.model(request.model)
    problem.rebalance(request.rebalance)
    return problem.done(model=model, split=problem.split(request.split, [model])[0])


def steps(request: CrossValidationRequest, context: RunContext) -> Steps[Outcome]:
    assert request.split is not None
    validation = Validation(request, request.split, Wanted(request.metrics, train_scores=True))
    (folds,) = yield from validation.score_all([training_of([request.model], request.rebalance)], context.dataset)
    return (yield from run_one(partial(combine, validation, folds)))


def combine(validation: Validation, folds: Sequence[ScoredFold], inputs: Inputs) -> Outcome:
    source = validation.open(inputs)
    tested = OutOfFold(source, folds, validation.request)
    pooled = report_on(tested.predictions, tested.estimator, source.metrics, validation.request)
    table = tabulate_folds(tested)
    result = CrossValidationResult(
        metrics=tested.estimates(pooled.metrics),
        train_metrics=tested.train_estimates(),
        baseline=tested.baseline(),
        pooled=pooled,
        folds=list_folds(table),
    )
    notices = [
        *screen_features(source.sample),
        *tested.notices(),
        *warn_of_overfitting(result.train_metrics, result.metrics, result.baseline),
        *_warn_of_truncation(height(table)),
    ]
    files = {"predictions": tested.tabulate(), "folds": to_parquet(table)}
    return Outcome(result, result.metrics, [*as_warnings(notices), *pooled.warnings], files)


def _warn_of_truncation(n_folds: int) -> list[Notice]:
    message = (
        f"`folds` lists the first {MAX_LISTED:,} of {n_folds:,}; the means are of them all. "
        "`GET /v1/runs/{id}/folds` has the whole list."
    )
    return [Notice("truncated", message)] if n_folds > MAX_LISTED else []


KIND = RunKind(
    name="cross_validation",
    collection="cross-validations",
    description="Fits a model on each fold's training rows, and scores it on the rest beside a baseline.",
    request_type=CrossValidationRequest,
    run_type=CrossValidationRun,
    trains=True,
    check=check,
    steps=steps,
)
