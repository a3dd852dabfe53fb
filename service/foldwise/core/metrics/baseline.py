"""What the best constant prediction scores, metric by metric."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.decisions import Costs
from foldwise.core.metrics.metric import Metric
from foldwise.core.metrics.scorer import Scorer, bounded, score_under
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions

Baselines = dict[str, float | None]
_SIGNS = {"maximize": 1.0, "minimize": -1.0, None: 0.0}


@np.errstate(all="ignore")
def baseline_scores(metrics: Sequence[Metric[Any]], chosen_on: Predictions, scored_on: Predictions) -> Baselines:
    """The constant is chosen on some rows and scored on others, or on the same. All have weight."""
    baselines: Baselines = dict.fromkeys(metric.name for metric in metrics)
    if not len(chosen_on) or not len(scored_on):
        return baselines
    if isinstance(chosen_on, NumberPredictions):
        assert isinstance(scored_on, NumberPredictions)
        return baselines | _constant_number(metrics, chosen_on, scored_on)
    assert isinstance(scored_on, ClassPredictions)
    priors = chosen_on.support / chosen_on.support.sum()
    of_decisions = [metric for metric in metrics if metric.of_constant is None]
    baselines |= _best_decision(of_decisions, chosen_on, scored_on, priors) if of_decisions else {}
    shares = priors.tolist(), (scored_on.support / scored_on.support.sum()).tolist()
    return baselines | {m.name: bounded(m, m.of_constant(scored_on, *shares)) for m in metrics if m.of_constant}


def _constant_number(
    metrics: Sequence[Metric[Any]], chosen_on: NumberPredictions, scored_on: NumberPredictions
) -> Baselines:
    baselines: Baselines = {}
    for best_constant in dict.fromkeys(metric.best_constant for metric in metrics):
        assert best_constant is not None
        scorer = Scorer(replace(scored_on, predicted=np.full(len(scored_on), best_constant(chosen_on))))
        scores = scorer.score_all(metric for metric in metrics if metric.best_constant is best_constant)
        baselines |= {name: score.value for name, score in scores.items()}
    return baselines


def _best_decision(
    metrics: Sequence[Metric[Any]], chosen_on: ClassPredictions, scored_on: ClassPredictions, priors: Floats
) -> Baselines:
    candidates = _contenders(chosen_on)
    merits = _score_decisions(metrics, chosen_on, candidates, priors)
    values = merits if scored_on is chosen_on else _score_decisions(metrics, scored_on, candidates, priors)
    signs = np.array([[_SIGNS[metric.direction]] for metric in metrics])
    best = np.where(np.isfinite(merits), signs * merits, -np.inf).argmax(axis=1).tolist()
    return {m.name: bounded(m, own[place]) for m, own, place in zip(metrics, values.tolist(), best, strict=True)}


def _contenders(predictions: ClassPredictions) -> Ints:
    """The classes that can be best for some metric, the majority first."""
    contenders = (-predictions.support).argsort(kind="stable")[:2].tolist()
    if predictions.classes.positive is not None:
        contenders.append(predictions.classes.positive)
    if predictions.costs is not None:
        totals = np.einsum("a,ap->p", predictions.support, predictions.costs.matrix)
        for (truth, decision), amounts in predictions.costs.amounts.items():
            totals[decision] += np.sum((amounts * predictions.mass)[predictions.actual == truth])
        contenders.append(int(np.argmin(totals)))
    return np.array(list(dict.fromkeys(contenders)))


def _score_decisions(
    metrics: Sequence[Metric[Any]], predictions: ClassPredictions, candidates: Ints, priors: Floats
) -> Floats:
    """Metrics × candidates. To a constant, the rows of a class are as one row with their weight."""
    (present,) = predictions.support.nonzero()
    support, n_rows = predictions.support[present], len(present) * len(candidates)
    of_candidate, of_class = np.divmod(np.arange(n_rows), len(present))
    costs = predictions.costs
    if costs is not None:
        class_means = {
            cell: np.bincount(predictions.actual, amounts * predictions.mass)[present] / support
            for cell, amounts in costs.amounts.items()
        }
        costs = Costs(costs.matrix, {cell: means[of_class] for cell, means in class_means.items()})
    constants = ClassPredictions(
        classes=predictions.classes,
        actual=present[of_class],
        predicted=candidates[of_candidate],
        probabilities=None if costs is None else np.tile(priors, (n_rows, 1)),
        weights=support[of_class],
        costs=costs,
    )
    masses = (of_candidate == np.arange(len(candidates))[:, None]) * constants.weights
    return score_under(masses, metrics, constants)
