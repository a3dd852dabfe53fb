"""The task that fits and scores some folds."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.core.arrays import Floats, Ints
from foldwise.core.metrics.baseline import baseline_scores
from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.metrics.scorer import Score, Scorer
from foldwise.core.models.protocol import Model
from foldwise.core.models.registry import MODELS
from foldwise.core.resampling.splits import Fold, make_folds
from foldwise.errors import Notice
from foldwise.runs.predictor import predict_finite
from foldwise.runs.problem import load_problem
from foldwise.runs.protocol import Inputs
from foldwise.runs.splitting import make_splitter
from foldwise.runs.truth import Truth
from foldwise.schemas.cross_validations import CrossValidationRequest
from foldwise.schemas.datasets import Dataset
from foldwise.scoring.folds import score_fold

# Small folds share a task, up to about this many cells, so that sending it is not most of its cost.
CELLS_A_TASK = 100_000
MOST_FOLDS_A_TASK = 20


@dataclass(frozen=True, eq=False)
class ScoredFold:
    """`repeat` and `fold` count from 1. `output` is the model's for the test `rows`."""

    repeat: int
    fold: int
    n_train: int
    rows: Ints
    output: Floats
    scores: dict[str, Score]
    train_scores: dict[str, Score]
    baseline: dict[str, float | None]
    notices: list[Notice]


def chunk_folds(n_folds: int, dataset: Dataset) -> list[range]:
    size = min(max(CELLS_A_TASK // (dataset.n_rows * len(dataset.columns)), 1), MOST_FOLDS_A_TASK)
    return [range(start, min(start + size, n_folds)) for start in range(0, n_folds, size)]


def score_folds(request: CrossValidationRequest, numbers: Sequence[int], inputs: Inputs) -> list[ScoredFold]:
    assert request.split is not None
    problem = load_problem(request, inputs)
    folds = list(make_folds(make_splitter(request.split), problem.sample, request.seed, numbers))
    fits = MODELS[request.model.kind].fit_many((fold.train for fold in folds), [request.model.model_dump()])
    return [_score(fold, model, problem.truth, request.metrics) for fold, (model,) in zip(folds, fits, strict=True)]


def _score(fold: Fold, model: Model, truth: Truth, metric_names: list[str] | None) -> ScoredFold:
    features = fold.train.table.features
    output = predict_finite(model, features, fold.test.rows)
    test = Scorer(truth.beside(fold.test.rows, output))
    train = Scorer(truth.beside(fold.train.rows, predict_finite(model, features, fold.train.rows)))
    metrics = choose_metrics(metric_names, test.predictions)
    return ScoredFold(
        repeat=fold.repeat + 1,
        fold=fold.fold + 1,
        n_train=len(fold.train),
        rows=fold.test.rows,
        output=output,
        scores=score_fold(test, metrics),
        train_scores={metric.name: train.score(metric) for metric in metrics},
        baseline=baseline_scores(metrics, train.predictions, test.predictions),
        notices=[
            *model.notices,
            *model.warn_of_cells(features, fold.test.rows),
            *model.warn_of_cells(features, fold.train.rows),
        ],
    )
