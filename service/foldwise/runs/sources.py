"""Reads the predictions that Sources name, from columns or from stored models, for one set of rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.classes import ClassSet
from foldwise.core.decisions import Costs
from foldwise.core.labels import Categories
from foldwise.core.predictions import ClassPredictions, NumberPredictions, Predictions, Task
from foldwise.errors import InvalidInputError, Notice
from foldwise.runs.predictor import Predictor
from foldwise.runs.protocol import Inputs
from foldwise.runs.task_choice import choose_task
from foldwise.runs.truth import read_quantities, read_weights, require_columns, truth_columns
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.evaluations import Scored, Source
from foldwise.scoring.given import GivenClasses, bind_predictions
from foldwise.scoring.rules import bind_costs, classes_of, require_two_classes
from foldwise.tables.arrays import as_categories, as_complete_numbers
from foldwise.tables.frame import height
from foldwise.wording import count, join_some, quote, quote_all


@dataclass(frozen=True, eq=False)
class SourcePredictions:
    predictions: Predictions
    notices: list[Notice]


class ScoredRows:
    """The rows of a dataset on which every source can be scored, with their truth.

    `sources` are keyed by the prefix of their fields in the request.
    """

    def __init__(self, request: Scored, sources: Mapping[str, Source], dataset: Dataset, inputs: Inputs) -> None:
        self._sources, self._dataset = sources, dataset
        self._predictors = {key: inputs.predictor(s.model_id) for key, s in sources.items() if s.model_id}
        self.request = _inherit_from_models(request, list(self._predictors.values()))
        self._needed = self._name_needed_columns()
        require_columns(self._needed, dataset)
        for predictor in self._predictors.values():
            predictor.require_features({column.name: column for column in dataset.columns})
        features = [name for predictor in self._predictors.values() for name in predictor.features]
        self._whole = inputs.frame(dataset.id, [*self._needed.values(), *features])
        self.task = self._choose_task()
        self.rows, self.notices = self._choose_rows()
        self.frame = {name: self._whole[name] for name in self._needed.values()}
        if len(self.rows) < dataset.n_rows:
            self.frame = {name: column.gather(self.rows) for name, column in self.frame.items()}
        self.weights = read_weights(self.request, self.frame, np.ones(len(self.rows), dtype=bool))

    @cached_property
    def classes(self) -> ClassSet:
        predicted = [label for key in self._sources for label in self._labels_of(key)]
        return classes_of(self.request, self._actual_labels, self.weights, list(dict.fromkeys(predicted)))

    def predictions_of(self, key: str) -> SourcePredictions:
        source, predictor = self._sources[key], self._predictors.get(key)
        output, notices = predictor.predict(self._whole, self.rows) if predictor else (None, [])
        if predictor:
            notices += self._warn_of_model(predictor)
        if self.task == "regression":
            if output is None:
                assert source.predicted is not None
                output = read_quantities(self.frame, source.predicted, f"{key}predicted")
            actual = read_quantities(self.frame, self.request.target, "target")
            return SourcePredictions(NumberPredictions(actual=actual, predicted=output, weights=self.weights), notices)
        if predictor is None or output is None:
            return SourcePredictions(self._bind(self._given(key), source.threshold), notices)
        return SourcePredictions(self._bind_model(predictor, output, source.threshold), notices)

    def _bind(self, given: GivenClasses, threshold: float | None) -> ClassPredictions:
        if threshold is None and given.predicted is None:
            threshold = self.request.threshold
        if threshold is not None:
            require_two_classes(self.classes, "threshold")
            self.classes.require_positive("`threshold` applies to its score")
        options = self.request.model_copy(update={"threshold": threshold})
        return bind_predictions(given, self._actual_labels, self.weights, self.classes, self._costs, options)

    def _bind_model(self, predictor: Predictor, output: Floats, threshold: float | None) -> ClassPredictions:
        """The request's threshold or costs decide where it has its own; else the model's stored rule does."""
        assert predictor.classes is not None
        labels, positive = predictor.classes.labels, predictor.classes.positive or 0
        given = GivenClasses(probabilities=dict(zip(labels, output.T, strict=True)))
        if threshold is not None or self.request.threshold is not None or self.request.costs != predictor.costs:
            return self._bind(given, threshold)
        decided = Categories(labels, predictor.decide(output, self.frame))
        predictions = self._bind(replace(given, predicted=decided), None)
        if len(self.classes.labels) == 2 and self.classes.positive == self.classes.index(labels[positive], "positive"):
            return replace(predictions, threshold=predictor.threshold)
        return predictions

    @cached_property
    def _actual_labels(self) -> Categories:
        return as_categories(self.frame[self.request.target])

    @cached_property
    def _costs(self) -> Costs | None:
        return bind_costs(
            self.request.costs, self.classes, lambda name, field: as_complete_numbers(self.frame, name, field)
        )

    def _given(self, key: str) -> GivenClasses:
        source = self._sources[key]

        def numbers(name: str, field: str) -> Floats:
            return as_complete_numbers(self.frame, name, key + field)

        return GivenClasses(
            predicted=None if source.predicted is None else as_categories(self.frame[source.predicted]),
            scores=None if source.scores is None else numbers(source.scores, "scores"),
            probabilities={
                label: numbers(name, f"probabilities.{label}") for label, name in (source.probabilities or {}).items()
            },
        )

    def _labels_of(self, key: str) -> Sequence[str]:
        classes = self._predictors[key].classes if key in self._predictors else None
        return classes.labels if classes else self._given(key).labels

    def _name_needed_columns(self) -> dict[str, str]:
        needed = truth_columns(self.request)
        for key, source in self._sources.items():
            needed |= {key + field: name for field, name in source.columns.items()}
        return needed

    def _choose_task(self) -> Task:
        implied: dict[str, str] = {}
        for key, source in self._sources.items():
            if key in self._predictors:
                implied[f"{key}model_id"] = "classification" if self._predictors[key].classes else "regression"
            implied |= {key + field: "classification" for field in source.columns if field != "predicted"}
            if source.threshold is not None:
                implied[f"{key}threshold"] = "classification"
        return choose_task(self.request, self._whole[self.request.target], implied)

    def _choose_rows(self) -> tuple[Ints, list[Notice]]:
        missing = {name: self._whole[name].is_null().to_numpy() for name in self._needed.values()}
        findings = [
            f"{quote(name)} in {count(int(flags.sum()), 'row')}, first in row {flags.argmax()}"
            for name, flags in missing.items()
            if flags.any()
        ]
        if not findings:
            return np.arange(height(self._whole)), []
        rows = np.flatnonzero(~np.logical_or.reduce(list(missing.values())))
        message = f"Cells that scoring needs are missing: {join_some(findings)} (counting from 0)."
        if self.request.on_missing == "refuse" or not len(rows):
            fix = 'Fill them in, or set `on_missing` to "drop".' if len(rows) else "No row is left to score."
            raise InvalidInputError("missing_values", f"{message} {fix}", "on_missing")
        dropped = count(height(self._whole) - len(rows), "row")
        return rows, [Notice("rows_dropped", f"Left out {dropped} of {height(self._whole):,}. {message}")]

    def _warn_of_model(self, predictor: Predictor) -> list[Notice]:
        notices = []
        if predictor.trained_on_sha256 == self._dataset.sha256:
            message = (
                "The model was fitted on this very table, so these scores flatter it. Evaluate it on other "
                "rows, or cross-validate."
            )
            notices.append(Notice("possible_leakage", message))
        if predictor.classes:
            known = {self.classes.index(label, "labels") for label in predictor.classes.labels}
            if unknown := [v for v in self._actual_labels.levels if self.classes.index(v, "labels") not in known]:
                message = (
                    f"The model knows no class {quote_all(unknown)}, so it gets every such row wrong. "
                    "Check the spelling, or train on rows that have it."
                )
                notices.append(Notice("unseen_category", message))
        return notices


def _inherit_from_models(request: Scored, predictors: Sequence[Predictor]) -> Scored:
    """A model's positive class and costs stand where the request has none."""
    for predictor in predictors:
        if predictor.classes is not None:
            inherited = {"positive": predictor.classes.positive_label, "costs": predictor.costs}
            request = request.model_copy(update={k: v for k, v in inherited.items() if getattr(request, k) is None})
    return request
