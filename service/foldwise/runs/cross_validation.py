"""Scores a way of fitting on rows that each fit has not seen."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from foldwise.core.inference.folds import FoldMean
from foldwise.errors import Notice
from foldwise.runs.folds import ScoredFold, chunk_folds, score_folds
from foldwise.runs.prediction_table import tabulate_predictions
from foldwise.runs.problem import check_problem, load_problem
from foldwise.runs.protocol import Batch, Checked, Inputs, Outcome, RunContext, RunKind, Steps, run_one
from foldwise.runs.splitting import check_split, make_splitter
from foldwise.schemas.base import MAX_LISTED
from foldwise.schemas.cross_validations import (
    CrossValidationRequest,
    CrossValidationResult,
    CrossValidationRun,
    FoldResult,
)
from foldwise.schemas.datasets import Dataset
from foldwise.scoring.folds import FoldDesign, mean_over_folds, warn_of_undefined_folds
from foldwise.scoring.notices import as_warnings
from foldwise.scoring.report import build_report
from foldwise.tables.parquet_files import to_parquet


def check(request: CrossValidationRequest, dataset: Dataset, inputs: Inputs) -> Checked[CrossValidationRequest]:
    request, sample, notices = check_problem(request, dataset, inputs)
    split, split_notices = check_split(request.split, sample)
    return Checked(request.model_copy(update={"split": split}), [*notices, *split_notices])


def steps(request: CrossValidationRequest, context: RunContext) -> Steps[Outcome]:
    assert request.split is not None
    splitter = make_splitter(request.split)
    chunks = chunk_folds(splitter.folds * splitter.repeats, context.dataset)
    results = yield Batch([partial(score_folds, request, chunk) for chunk in chunks], tasks_after=1)
    return (yield from run_one(partial(combine, request, [fold for chunk in results for fold in chunk])))


def combine(request: CrossValidationRequest, folds: Sequence[ScoredFold], inputs: Inputs) -> Outcome:
    rows = np.concatenate([fold.rows for fold in folds])
    predictions = load_problem(request, inputs).truth.beside(rows, np.concatenate([fold.output for fold in folds]))
    pooled = build_report(replace(predictions, overlap=len(rows) / len(np.unique(rows))), request)
    design = FoldDesign(len(rows) / sum(fold.n_train for fold in folds), request.intervals)
    names = list(folds[0].scores)
    listed = [
        FoldResult(
            repeat=fold.repeat,
            fold=fold.fold,
            n_train=fold.n_train,
            n_test=len(fold.rows),
            metrics={name: score.value for name, score in fold.scores.items()},
        )
        for fold in folds
    ]
    baselines = {name: FoldMean.of([fold.baseline[name] for fold in folds]) for name in names}
    result = CrossValidationResult(
        metrics=design.estimate_all([fold.scores for fold in folds], pooled, predictions),
        train_metrics={name: mean_over_folds([fold.train_scores[name] for fold in folds]) for name in names},
        baseline={name: mean and mean.mean for name, mean in baselines.items()},
        pooled=pooled,
        folds=listed[:MAX_LISTED],
    )
    notices = [
        *_gather_notices(folds),
        *warn_of_undefined_folds([fold.scores for fold in folds]),
        *_warn_of_truncation(len(folds)),
    ]
    sizes = [len(fold.rows) for fold in folds]
    repeats, numbers = (np.repeat([getattr(fold, field) for fold in folds], sizes) for field in ("repeat", "fold"))
    files = {"predictions": tabulate_predictions(predictions, rows, repeats, numbers), "folds": _tabulate(listed)}
    return Outcome(result, result.metrics, [*as_warnings(notices), *pooled.warnings], files)


def _gather_notices(folds: Sequence[ScoredFold]) -> list[Notice]:
    """One warning for each code, however many folds gave it."""
    by_code: dict[str, dict[tuple[int, int], str]] = defaultdict(dict)
    for fold in folds:
        for notice in fold.notices:
            by_code[notice.code].setdefault((fold.repeat, fold.fold), notice.message)
    gathered = []
    for code, messages in by_code.items():
        (repeat, number), message = next(iter(messages.items()))
        where = f"In {len(messages):,} of {len(folds):,} folds; first in fold {number} of repeat {repeat}."
        gathered.append(Notice(code, f"{where} {message}" if len(folds) > 1 else message))
    return gathered


def _warn_of_truncation(n_folds: int) -> list[Notice]:
    message = (
        f"`folds` lists the first {MAX_LISTED:,} of {n_folds:,}; the means are of them all. "
        "`GET /v1/runs/{id}/folds` has the whole list."
    )
    return [Notice("truncated", message)] if n_folds > MAX_LISTED else []


def _tabulate(folds: Sequence[FoldResult]) -> bytes:
    frame = {field: pl.Series([getattr(f, field) for f in folds]) for field in ("repeat", "fold", "n_train", "n_test")}
    frame |= {name: pl.Series([f.metrics[name] for f in folds], dtype=pl.Float64) for name in folds[0].metrics}
    return to_parquet(frame)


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
