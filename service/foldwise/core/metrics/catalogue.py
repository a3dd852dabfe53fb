"""The one list of metrics. A new family is one module and one entry here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from foldwise.core.metrics import auc, confusion, cost, probability, ranking, regression
from foldwise.core.metrics.metric import Metric
from foldwise.core.predictions import Predictions, Task
from foldwise.errors import InvalidInputError
from foldwise.wording import quote, suggest

CATALOGUE: dict[str, Metric[Any]] = {
    metric.name: metric
    for family in (confusion, cost, auc, ranking, probability, regression)
    for metric in family.METRICS
}
ALIASES = {
    "sensitivity": "recall",
    "tpr": "recall",
    "fpr": "false_positive_rate",
    "ppv": "precision",
    "npv": "negative_predictive_value",
    "auc": "roc_auc",
    "f_measure": "f1",
    "cohens_kappa": "kappa",
    "error_rate": "misclassification_rate",
}
# A metric is answered under the name that was asked for, but is never offered under an alias.
CATALOGUE |= {
    alias: replace(CATALOGUE[name], name=alias, alias_of=name, is_offered=lambda _: False)
    for alias, name in ALIASES.items()
}


def find_metric(name: str, task: Task, location: str) -> Metric[Any]:
    metric = CATALOGUE.get(name)
    if metric is None or metric.task != task:
        known = [candidate.name for candidate in CATALOGUE.values() if candidate.task == task]
        raise InvalidInputError(
            "unknown_metric", f"{quote(name)} is not a {task} metric. {suggest(name, known)}", location
        )
    return metric


def choose_metrics(names: Sequence[str] | None, predictions: Predictions) -> list[Metric[Any]]:
    """Those named or, with no names, all that these predictions allow."""
    if names is None:
        return [m for m in CATALOGUE.values() if m.task == predictions.task and m.is_offered(predictions)]
    found = [find_metric(name, predictions.task, f"metrics[{index}]") for index, name in enumerate(names)]
    return list(dict.fromkeys(found))
