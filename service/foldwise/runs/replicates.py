"""The tasks of a bootstrap: refits on drawn rows, each scored three ways."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.metrics.catalogue import choose_metrics
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorer import Scorer
from foldwise.core.models.protocol import Coefficient
from foldwise.core.models.training import Trained
from foldwise.core.predictions import Predictions
from foldwise.core.resampling.bootstrap import Bootstrap
from foldwise.core.resampling.sample import Related, Sample
from foldwise.errors import InvalidInputError, Notice
from foldwise.runs.predictor import predict_finite
from foldwise.runs.problem import LoadedProblem, load_problem
from foldwise.runs.protocol import Inputs
from foldwise.runs.specs import training_of
from foldwise.runs.splitting import read_codes
from foldwise.schemas.bootstraps import BootstrapRequest
from foldwise.schemas.runs import Problem
from foldwise.scoring.folds import score_fold

Term = tuple[str, str | None]


@dataclass(frozen=True, eq=False)
class Replicate:
    # Metric by metric, NaN where there is none: on the drawn rows, on all rows, and on those not drawn.
    scores: Floats
    has_test_rows: bool
    parameters: dict[Term, float]
    references: dict[str, object]
    notices: list[Notice]


def values_of(parameter: Coefficient, reference: object, replicates: Sequence[Replicate]) -> Floats:
    """Of the replicates that have one, measured from the same reference."""
    term, key = parameter.term, (parameter.term, parameter.label)
    return np.array(
        [r.parameters[key] for r in replicates if key in r.parameters and r.references.get(term) == reference]
    )


def open_bootstrap(request: Problem, group_by: str | None, inputs: Inputs) -> tuple[LoadedProblem, Bootstrap]:
    problem, groups = load_problem(request, inputs), None
    if group_by is not None:
        groups = read_codes(inputs.frame(request.dataset_id, [group_by]), group_by, "group_by", problem.sample.rows)
    return problem, Bootstrap(problem.sample, groups)


def refit(request: BootstrapRequest, numbers: Sequence[int], inputs: Inputs) -> list[Replicate | str]:
    """Each replicate, or why it failed."""
    problem, bootstrap = open_bootstrap(request, request.group_by, inputs)
    training = training_of([request.model], request.rebalance)
    metrics = choose_metrics(request.metrics, problem.truth.perfect(problem.sample.rows[:1]))

    def attempt(drawn: Sample, left_out: Sample, fits: Iterator[Trained]) -> Replicate | str:
        if drawn.table.n_classes and np.ptp(drawn.class_codes) == 0:
            return "It drew rows of one class alone."
        try:
            return _score(problem, next(fits), left_out, metrics)
        except InvalidInputError as error:
            return error.message

    drawn, left_out = zip(*map(bootstrap.replicate, numbers), strict=True)
    return list(map(attempt, drawn, left_out, training.fit_related(Related(problem.sample, list(drawn)))))


def _score(problem: LoadedProblem, trained: Trained, left_out: Sample, metrics: Sequence[Metric[Any]]) -> Replicate:
    rows, drawn, model = problem.sample.rows, trained.given, trained.model
    everywhere = problem.truth.beside(rows, predict_finite(model, problem.sample.table.features, rows))
    is_every_row = len(rows) == problem.sample.table.n_rows
    inside, outside = (
        everywhere.take(s.rows if is_every_row else rows.searchsorted(s.rows)) for s in (drawn, left_out)
    )
    views = (replace(inside, copies=drawn.counts.astype(np.float64)), everywhere, outside)
    parameters = model.parameters(trained.seen, problem.positive)
    return Replicate(
        np.array([scores_as_of_all(view, everywhere, metrics) for view in views]),
        len(left_out) > 0,
        {(each.term, each.label): each.estimate for each in parameters if each.estimate is not None},
        model.references(),
        model.notices,
    )


def scores_as_of_all(part: Predictions, whole: Predictions, metrics: Sequence[Metric[Any]]) -> Floats:
    """A total is scaled to the weight of all rows, so that totals of different rows compare."""
    scores = np.array([score.value for score in score_fold(Scorer(part), metrics).values()], dtype=np.float64)
    if len(part) and any(metric.is_total for metric in metrics):
        scores[[metric.is_total for metric in metrics]] *= whole.mass.sum() / part.mass.sum()
    return scores
