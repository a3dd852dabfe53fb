"""Fits and scores some folds of a problem, within a task."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import groupby
from operator import add
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.lazy import cached_property
from foldwise.core.metrics.baseline import Baselines
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorer import Score, Scorer
from foldwise.core.models.protocol import Shape, Votes
from foldwise.core.models.training import Trained, Training
from foldwise.core.predictions import ClassPredictions, Predictions
from foldwise.core.resampling.sample import Sample
from foldwise.core.resampling.splits import Fold, Splitter
from foldwise.errors import Notice
from foldwise.predictors.predictor import predict_finite
from foldwise.runs.fitting.problem import Truth, task_for
from foldwise.scoring.folds import score_fold
from foldwise.scoring.report import baseline_scores
from foldwise.scoring.task import TaskKind

# Fits that share work are made together: at most so many, which hold at most so many rows among them.
MOST_TOGETHER, MOST_ROWS_TOGETHER = 100, 50_000_000
SMALL_FOLD = 10


def most_together(n_rows: int, most_rows: int = MOST_ROWS_TOGETHER) -> int:
    return min(max(most_rows // n_rows, 1), MOST_TOGETHER)


@dataclass(frozen=True)
class Wanted:
    """What is worked out for each fold, beside its test scores in these metrics (by default, all)."""

    metrics: Sequence[str] | None
    train_scores: bool = False
    # The baseline, and the warnings about cells.
    context: bool = True
    parameters: bool = False
    # Whether a classifier's scores, clipped to [0, 1], stand in for the probabilities that it lacks.
    clips_scores: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredFold:
    """`repeat` and `fold` count from 1. `output` is the model's for the test `rows`."""

    repeat: int
    fold: int
    n_train: int
    rows: Ints
    output: Floats
    scores: dict[str, Score] = field(default_factory=dict)
    train_scores: dict[str, Score] = field(default_factory=dict)
    baseline: Baselines = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    parameters: float = 0
    fit_seconds: float = 0
    predict_seconds: float = 0
    # How many folds it stands for.
    times: int = 1


@dataclass(frozen=True, eq=False)
class FoldPart:
    """What some members of an ensemble make of a fold's test and training rows, in the table's order."""

    votes: Votes
    notices: list[Notice]


@dataclass(frozen=True, eq=False)
class Folds:
    sample: Sample
    truth: Truth
    splitter: Splitter
    wanted: Wanted

    @property
    def task(self) -> TaskKind[Any]:
        return task_for(self.truth)

    @cached_property
    def metrics(self) -> list[Metric[Any]]:
        return self.task.metrics.choose(self.wanted.metrics, self.truth.perfect(self.sample.rows[:1]))

    def score(self, training: Training, numbers: Sequence[int]) -> list[list[ScoredFold]]:
        """For each of the training's specs, the folds with these numbers."""
        by_spec: list[list[ScoredFold]] = [[] for _ in training.specs]
        for fold, fits in self._fit(training, numbers):
            for folds, trained in zip(by_spec, fits, strict=True):
                # It does not depend on the spec.
                baseline = None if folds is by_spec[0] else by_spec[0][-1].baseline
                folds.append(self._scored(self._predicted(fold, trained), trained, baseline))
        return by_spec

    def fit_part(self, training: Training, number: int, members: range) -> FoldPart:
        (fold,), features = self.splitter.make_folds(self.sample, [number]), self.sample.table.features
        model = training.kind.fit_part(fold.train, training.specs[0], members)
        notices = [notice for side in (fold.test, fold.train) for notice in model.warn_of_cells(features, side.rows)]
        return FoldPart(model.votes(features, fold.rows), [*model.notices, *notices])

    def score_parts(self, number: int, parts: Sequence[FoldPart]) -> ScoredFold:
        """As `score` gives it, with its baseline and its training scores, but untimed."""
        (fold,) = self.splitter.make_folds(self.sample, [number])
        outputs, rows = reduce(add, (part.votes for part in parts)).mean(), fold.rows
        output, of_train = (outputs[rows.searchsorted(side.rows)] for side in (fold.test, fold.train))
        test, train = Scorer(self.truth.beside(fold.test.rows, output)), self.truth.beside(fold.train.rows, of_train)
        return ScoredFold(
            repeat=fold.repeat + 1,
            fold=fold.fold + 1,
            n_train=len(fold.train),
            rows=fold.test.rows,
            output=output,
            scores=score_fold(test, self.metrics),
            train_scores=Scorer(train).score_all(self.metrics),
            baseline=self._baseline(fold.train, test.predictions),
            notices=[notice for part in parts for notice in part.notices],
        )

    def whole(self, folds: Sequence[ScoredFold]) -> list[ScoredFold]:
        """The folds that means are taken over, given all that `score` gave for one spec."""
        return list(folds)

    def pool(self, folds: Sequence[ScoredFold]) -> tuple[Ints, Predictions]:
        """The tested rows, and their out-of-fold predictions."""
        rows = np.concatenate([fold.rows for fold in folds])
        predictions = self.truth.beside(rows, np.concatenate([fold.output for fold in folds]))
        groups = None if self.splitter.groups is None else self.splitter.groups[rows]
        return rows, replace(predictions, overlap=len(rows) / np.count_nonzero(np.bincount(rows)), groups=groups)

    def _fit(self, training: Training, numbers: Iterable[int]) -> Iterator[tuple[Fold, Iterator[Trained]]]:
        is_shared = self.splitter.trains_on_the_rest and training.shares_work(Shape.of(training.table_of(self.sample)))
        a_repeat, most = self.splitter.folds_a_repeat(self.sample), most_together(len(self.sample)) if is_shared else 1
        for _, together in groupby(numbers, lambda number: (number // a_repeat, number % a_repeat // most)):
            folds = list(self.splitter.make_folds(self.sample, together))
            yield from zip(folds, training.fit_related(self.splitter.relate(self.sample, folds)), strict=True)

    def _predicted(self, fold: Fold, trained: Trained) -> ScoredFold:
        model, features, started = trained.model, fold.test.table.features, time.perf_counter()
        output = predict_finite(model, features, fold.test.rows)
        predict_seconds = time.perf_counter() - started
        of_cells = [model.warn_of_cells(features, s.rows) for s in (fold.test, trained.given) if self.wanted.context]
        return ScoredFold(
            repeat=fold.repeat + 1,
            fold=fold.fold + 1,
            n_train=len(trained.given),
            rows=fold.test.rows,
            output=output,
            notices=[*model.notices, *(notice for notices in of_cells for notice in notices)],
            parameters=model.count_parameters(trained.seen, trained.spec) if self.wanted.parameters else 0,
            fit_seconds=trained.seconds,
            predict_seconds=predict_seconds,
        )

    def _scored(self, fold: ScoredFold, trained: Trained, baseline: Baselines | None) -> ScoredFold:
        metrics, test = self.metrics, Scorer(self.truth.beside(fold.rows, fold.output))
        if baseline is None and self.wanted.context:
            baseline = self._baseline(trained.given, test.predictions)
        scores, train_scores = score_fold(test, metrics), self._train_scores(trained)
        return replace(fold, scores=scores, train_scores=train_scores, baseline=baseline or {})

    def _baseline(self, given: Sample, test: Predictions) -> Baselines:
        """Where classes are about even, the majority of a fold's training rows is the class that its test rows lack
        most, and scores far below chance. In small or stratified folds, all rows then choose the constant decision."""
        train: Predictions = self.truth.alone(given.rows)
        if len(train) + len(test) == len(self.sample):
            train.share_work_with(self._whole, test)
        baselines = baseline_scores(self.task, self.metrics, train, test)
        is_tilted = self.splitter.trains_on_the_rest and (
            getattr(self.splitter, "stratify", False) or len(test) < SMALL_FOLD
        )
        if not is_tilted or not isinstance(train, ClassPredictions):
            return baselines
        whole = self._whole
        assert isinstance(whole, ClassPredictions)
        own, of_all = ((-each.support).argsort(kind="stable")[:2] for each in (train, whole))
        if np.array_equal(own, of_all):
            return baselines
        return baselines | baseline_scores(self.task, [m for m in self.metrics if m.of_constant is None], whole, test)

    @cached_property
    def _whole(self) -> Predictions:
        return self.truth.alone(self.sample.rows)

    def _train_scores(self, trained: Trained) -> dict[str, Score]:
        if not self.wanted.train_scores:
            return {}
        rows = trained.given.rows
        scorer = Scorer(self.truth.beside(rows, predict_finite(trained.model, trained.given.table.features, rows)))
        return scorer.score_all(self.metrics)


def gather_notices(parts: Iterable[tuple[str, int, Sequence[Notice]]], plural: str) -> list[Notice]:
    """One warning for each code, however many parts gave it. A part has a name, and counts as so many."""
    first: dict[str, tuple[str, str]] = {}
    counts: dict[str, int] = defaultdict(int)
    total = 0
    for name, times, notices in parts:
        total += times
        for code, message in {notice.code: notice.message for notice in reversed(notices)}.items():
            first.setdefault(code, (name, message))
            counts[code] += times
    return [
        Notice(code, f"In {counts[code]:,} of {total:,} {plural}; first in {name}. {message}" if total > 1 else message)
        for code, (name, message) in first.items()
    ]


def notices_of(folds: Sequence[ScoredFold]) -> list[Notice]:
    return gather_notices(((f"fold {f.fold} of repeat {f.repeat}", f.times, f.notices) for f in folds), "folds")
