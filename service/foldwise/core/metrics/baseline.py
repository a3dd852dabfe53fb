"""What the best constant prediction scores, metric by metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints, finite_or_none
from foldwise.core.decisions import Costs
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorer import Scorer, score_under
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions


@np.errstate(all="ignore")
def baseline_scores(
    metrics: Sequence[Metric[Any]], chosen_on: Predictions, scored_on: Predictions
) -> dict[str, float | None]:
    """The constant is chosen on some rows and scored on others, or on the same. All have weight."""
    if not len(chosen_on) or not len(scored_on):
        return dict.fromkeys(metric.name for metric in metrics)
    if isinstance(chosen_on, ClassPredictions):
        assert isinstance(scored_on, ClassPredictions)
        return _constant_class(metrics, chosen_on, scored_on)
    assert isinstance(scored_on, NumberPredictions)
    return _constant_number(metrics, chosen_on, scored_on)


def _constant_number(
    metrics: Sequence[Metric[Any]], chosen_on: NumberPredictions, scored_on: NumberPredictions
) -> dict[str, float | None]:
    scorers: dict[object, Scorer] = {}
    scores = {}
    for metric in metrics:
        assert metric.best_constant is not None
        if metric.best_constant not in scorers:
            constant = metric.best_constant(chosen_on.actual, chosen_on.mass)
            predicted = np.full(len(scored_on), constant, dtype=np.float64)
            scorers[metric.best_constant] = Scorer(replace(scored_on, predicted=predicted))
        scores[metric.name] = scorers[metric.best_constant].score(metric).value
    return scores


def _constant_class(
    metrics: Sequence[Metric[Any]], chosen_on: ClassPredictions, scored_on: ClassPredictions
) -> dict[str, float | None]:
    candidates = _contenders(chosen_on)
    priors = chosen_on.support / chosen_on.support.sum()
    merits = _score_constants(metrics, chosen_on, candidates, priors)
    values = merits if scored_on is chosen_on else _score_constants(metrics, scored_on, candidates, priors)
    scores = {}
    for metric, merit, value in zip(metrics, merits, values, strict=True):
        sign = {"maximize": 1, "minimize": -1, None: 0}[metric.direction]
        scores[metric.name] = finite_or_none(value[np.argmax(np.nan_to_num(sign * merit, nan=-np.inf))])
    return scores


def _contenders(predictions: ClassPredictions) -> Ints:
    """The classes that can be best for some metric, the majority first."""
    contenders = list(np.argsort(-predictions.support, kind="stable")[:2])
    if predictions.classes.positive is not None:
        contenders.append(predictions.classes.positive)
    if predictions.costs is not None:
        totals = np.einsum("a,ap->p", predictions.support, predictions.costs.matrix)
        for (truth, decision), amounts in predictions.costs.amounts.items():
            totals[decision] += np.sum((amounts * predictions.mass)[predictions.actual == truth])
        contenders.append(np.argmin(totals))
    return np.array(list(dict.fromkeys(contenders)))


def _score_constants(
    metrics: Sequence[Metric[Any]], predictions: ClassPredictions, candidates: Ints, priors: Floats
) -> Floats:
    """Metrics × candidates. To a constant, the rows of a class are as one row with their weight."""
    present = np.flatnonzero(predictions.support)
    support = predictions.support[present]
    actual = np.tile(present, len(candidates))
    costs = predictions.costs
    if costs is not None:
        class_means = {
            cell: np.bincount(predictions.actual, amounts * predictions.mass)[present] / support
            for cell, amounts in costs.amounts.items()
        }
        costs = Costs(costs.matrix, {cell: np.tile(means, len(candidates)) for cell, means in class_means.items()})
    constants = ClassPredictions(
        classes=predictions.classes,
        actual=actual,
        predicted=np.repeat(candidates, len(present)),
        probabilities=np.tile(priors, (len(actual), 1)),
        weights=np.ones(len(actual)),
        costs=costs,
        max_fpr=predictions.max_fpr,
    )
    return score_under(np.asarray(np.kron(np.eye(len(candidates)), support)), metrics, constants)
