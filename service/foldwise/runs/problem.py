"""A Problem: checked at submission, and loaded as a Sample in the tasks."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from foldwise.core.labels import MISSING, Categories
from foldwise.core.metrics.catalogue import find_metric
from foldwise.core.models.protocol import Shape
from foldwise.core.models.registry import MODELS
from foldwise.core.predictions import Task
from foldwise.core.resampling.sample import Sample
from foldwise.core.table import Features, Table
from foldwise.errors import InvalidInputError, Notice
from foldwise.runs.memo import remember
from foldwise.runs.predictor import FeatureKind, read_features
from foldwise.runs.protocol import Inputs
from foldwise.runs.task_choice import choose_task
from foldwise.runs.truth import (
    ClassTruth,
    NumberTruth,
    Truth,
    read_quantities,
    read_weights,
    require_columns,
    truth_columns,
)
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.runs import ModelProblem, Problem
from foldwise.scoring.rules import bind_costs, check_probability_threshold, classes_of
from foldwise.tables.arrays import as_categories, as_complete_numbers
from foldwise.tables.frame import Frame, type_of
from foldwise.wording import count, quote

Request = TypeVar("Request", bound=ModelProblem)

# A probability for each row and class is held in memory several times over.
MAX_PREDICTED_CELLS = 200_000_000
_PROBLEM_FIELDS = {*Problem.model_fields} - {"name", "tags", "timeout_seconds", "seed", "intervals", "metrics"}


@dataclass(frozen=True, eq=False)
class LoadedProblem:
    """`sample` is every row that has a target and a weight."""

    sample: Sample
    truth: Truth
    kinds: dict[str, FeatureKind]


def check_problem(request: Request, dataset: Dataset, inputs: Inputs) -> tuple[Request, Sample, list[Notice]]:
    """The request with its defaults, and its rows. No feature is read, so the Sample has none."""
    require_columns(truth_columns(request), dataset)
    features = _choose_features(request, dataset)
    if not features and request.model.kind != "baseline":
        message = "No column is left to predict from. Add one, or use the model `baseline`."
        raise InvalidInputError("no_features", message, "features")
    frame = inputs.frame(dataset.id, truth_columns(request).values())
    model, spec = MODELS[request.model.kind], request.model.model_dump()
    implied = {"model": model.task_of(spec)}
    if request.target in request.categorical:
        implied["categorical"] = "classification"
    task = choose_task(request, frame[request.target], implied)
    for index, name in enumerate(request.metrics or ()):
        find_metric(name, task, f"metrics[{index}]")
    truth = _read_truth(request, task, frame)
    sample = _sample({}, truth)
    check_size(len(sample), sample.table.n_classes, "target")

    columns = {column.name: column for column in dataset.columns}
    levels = [
        columns[name].distinct + bool(columns[name].missing)
        if _kind(columns[name].type, name in request.categorical) == "category"
        else None
        for name in features
    ]
    spec = dict(model.settle(spec, Shape(task, sample.table.n_classes, levels)))
    filled: dict[str, object] = {"task": task, "features": features, "model": request.model.model_validate(spec)}
    if isinstance(truth, ClassTruth):
        classes = truth.classes
        filled |= {"labels": list(classes.labels), "positive": classes.positive_label, "threshold": truth.threshold}
    return request.model_copy(update=filled), sample, _warn_of_dropped(request, frame, len(sample))


def check_size(n_predictions: int, n_classes: int, location: str) -> None:
    if (cells := n_predictions * max(n_classes, 1)) > MAX_PREDICTED_CELLS:
        message = (
            f"This would predict {cells:,} numbers (rows × classes × repeats), and the limit is "
            f"{MAX_PREDICTED_CELLS:,}. Use fewer of one of them."
        )
        raise InvalidInputError("run_too_large", message, location)


def load_problem(request: Problem, inputs: Inputs) -> LoadedProblem:
    """Of a checked request."""

    def load() -> LoadedProblem:
        assert request.features is not None
        assert request.task is not None
        frame = inputs.frame(request.dataset_id, [*request.features, *truth_columns(request).values()])
        kinds = {name: _kind(type_of(frame[name]), name in request.categorical) for name in request.features}
        truth = _read_truth(request, request.task, frame)
        return LoadedProblem(_sample(read_features(kinds, frame), truth), truth, kinds)

    return remember((inputs, request.model_dump_json(include=_PROBLEM_FIELDS)), load)


def _kind(column_type: str, is_categorical: bool) -> FeatureKind:
    if is_categorical or column_type in ("text", "boolean"):
        return "category"
    return "datetime" if column_type == "datetime" else "number"


def _choose_features(request: Problem, dataset: Dataset) -> list[str]:
    for field in ("features", "exclude", "categorical"):
        require_columns({f"{field}[{i}]": name for i, name in enumerate(getattr(request, field) or ())}, dataset)
    if request.features is None:
        roles = set(truth_columns(request).values())
        listed = [column.name for column in dataset.columns if column.name not in roles]
    elif request.target in request.features:
        message = f"The target {quote(request.target)} cannot predict itself. Take it out of `features`."
        raise InvalidInputError("target_in_features", message, "features")
    else:
        listed = list(dict.fromkeys(request.features))
    excluded = set(request.exclude)
    return [name for name in listed if name not in excluded]


def _read_truth(request: Problem, task: Task, frame: Frame) -> Truth:
    has_target = frame[request.target].is_not_null().to_numpy()
    if task == "regression":
        actual = read_quantities(frame, request.target, "target")
        has_target = ~np.isnan(actual)
    if not has_target.any():
        message = f"The target {quote(request.target)} is missing in every row, so there is nothing to learn."
        raise InvalidInputError("missing_values", message, "target")
    weights = read_weights(request, frame, has_target)
    if task == "regression":
        return NumberTruth(actual, weights)

    rows = np.flatnonzero(weights)
    labels = as_categories(frame[request.target]).take(rows)
    if len(labels.levels) < 2:
        message = (
            f"The target {quote(request.target)} is {quote(labels.levels[0])} in every row that counts. "
            "A classifier needs rows of at least two classes."
        )
        raise InvalidInputError("single_class", message, "target")
    classes = classes_of(request, labels, weights[rows])
    check_probability_threshold(request.threshold)
    codes = np.full(len(weights), MISSING)
    codes[rows] = classes.encode(labels, "labels")
    costs = bind_costs(request.costs, classes, lambda name, field: as_complete_numbers(frame, name, field, weights > 0))
    return ClassTruth(codes, weights, classes, costs, request.threshold, request.max_fpr)


def _sample(features: Features, truth: Truth) -> Sample:
    target = Categories(truth.classes.labels, truth.actual) if isinstance(truth, ClassTruth) else truth.actual
    return Sample.of(Table(features, target), truth.weights)


def _warn_of_dropped(request: Problem, frame: Frame, n_used: int) -> list[Notice]:
    n_rows = len(frame[request.target])
    if n_used == n_rows:
        return []
    cause = f"{quote(request.target)} is missing" + (" or the weight is zero" if request.weight else "")
    message = f"Left out {count(n_rows - n_used, 'row')} of {n_rows:,}, where {cause}. Fill them in to use them."
    return [Notice("rows_dropped", message)]
