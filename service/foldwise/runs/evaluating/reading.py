"""Reads a Panel: the units of a dataset on which every source of predictions can be scored, bound to their truth."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import polars as pl

from foldwise.core.arrays import Floats, Ints
from foldwise.core.predictions import Predictions
from foldwise.errors import InvalidInputError, Notice
from foldwise.predictors.predictor import Predictor
from foldwise.runs.evaluating.panel import Folding, Panel
from foldwise.runs.evaluating.slicing import list_slices, read_slicings
from foldwise.runs.evaluating.time_order import date_columns, read_times
from foldwise.runs.fitting.splitting import MAX_FOLDS
from foldwise.runs.memo import remember
from foldwise.runs.protocol import Inputs
from foldwise.schemas.comparisons import Candidate
from foldwise.schemas.datasets import Dataset
from foldwise.schemas.evaluations import Scored, SourceFields
from foldwise.scoring.columns import TableCells, read_frequencies, read_groups, read_weights, require_columns, take_rows
from foldwise.scoring.layout import NO_ROW, Part, Table
from foldwise.scoring.task import Given, Output, TaskKind
from foldwise.tables.arrays import places_in_order
from foldwise.tables.frame import Frame, height
from foldwise.tasks.choice import choose_task, stated_task, tasks_of_fields
from foldwise.tasks.registry import TASKS
from foldwise.wording import count, quote

# The `datasets` of every kind of run that reads a Panel.
DATASETS: Mapping[str, Literal["test"]] = {"data": "test", "judgments": "test"}
_DESIGN = ("weight", "group_by", "order_by", "frequency", "fold", "repeat")

# Each is keyed by the prefix of its fields in the request, such as `candidates[0].`.
Sources = Mapping[str, SourceFields]
Predictors = Mapping[str, Predictor]


def load_panel(request: Scored, sources: Sources, dataset: Dataset, inputs: Inputs) -> Panel:
    """For a run's tasks, which share it."""
    return remember((inputs, request.model_dump_json()), lambda: read_panel(request, sources, dataset, inputs))


def read_panel(request: Scored, sources: Sources, dataset: Dataset, inputs: Inputs) -> Panel:
    stated = stated_task(request, sources)
    predictors = {key: inputs.predictor(source.model_id) for key, source in sources.items() if source.model_id}
    for predictor in predictors.values():
        request = request.model_copy(update=predictor.inherited_by(request))
    task = stated or _infer_task(request, sources, predictors, dataset, inputs)
    table = _read_table(task, request, sources, predictors, dataset, inputs)
    layout, n_stored = task.lay_out(table, request), height(table.frame)
    table = replace(table, frame=(whole := layout.completed or table.frame))
    frame, every = take_rows(whole, table.shared.values(), layout.rows), np.ones(len(layout.rows), dtype=bool)
    copies = None if request.frequency is None else read_frequencies(request.frequency, frame, every)
    weights = read_weights(request.weight, frame, every if copies is None else copies > 0)
    slicings, gap_slicings = read_slicings(request, whole, layout, copies)
    folding = _read_folding(request, frame, copies)
    groups = None if request.group_by is None else read_groups(frame[request.group_by], request.group_by, "group_by")
    outputs, own_notices = zip(
        *(_read_output(source, predictors.get(key), table, *layout.parts[key]) for key, source in sources.items()),
        strict=True,
    )
    given = Given(TableCells(task.truth_columns(request), frame, layout.rows), outputs, weights, copies, layout, groups)
    truth, notices = task.read_truth(given, request), list(layout.notices)
    candidates: list[Predictions] = []
    for (key, source), output, own in zip(sources.items(), outputs, own_notices, strict=True):
        with _located_at(key if source.model_id is None else ""):
            predictions = truth.bind(output)
        own += truth.doubts(output, predictions)
        whose = f"Of {quote(source.name)}: " if isinstance(source, Candidate) else ""
        notices += [Notice(each.code, whose + each.message) for each in truth.doubts_of_defaults(predictions)]
        candidates.append(replace(predictions, groups=groups, overlap=folding.n_repeats if folding else 1))
    dates = [] if request.order_by else date_columns(dataset)
    return Panel(
        request=request,
        task=task,
        rows=layout.rows if layout.completed is None else np.where(layout.rows < n_stored, layout.rows, NO_ROW),
        names=layout.names,
        candidates=candidates,
        folding=folding,
        slicings=slicings,
        slices=list_slices(slicings),
        gap_slicings=gap_slicings,
        layout=layout,
        described={name: whole[name] for name in table.slicing.values()},
        notices=[*notices, *_warn_of_split_groups(groups, folding)],
        own_notices=[[*notices, *own] for own in own_notices],
        times=None if request.order_by is None else read_times(frame[request.order_by], request.order_by),
        dates={name: places_in_order(whole[name])[layout.rows] for name in dates},
    )


def _infer_task(
    request: Scored, sources: Sources, predictors: Predictors, dataset: Dataset, inputs: Inputs
) -> TaskKind[Any]:
    assert request.target is not None
    require_columns({"target": request.target}, dataset)
    implied = {f"{key}model_id": predictor.task for key, predictor in predictors.items()}
    for key, source in sources.items():
        implied |= tasks_of_fields(source, SourceFields.model_fields, key)
    target = request.target
    return TASKS[choose_task(request, lambda: inputs.frame(dataset.id, [target])[target], implied)]


def _read_table(
    task: TaskKind[Any], request: Scored, sources: Sources, predictors: Predictors, dataset: Dataset, inputs: Inputs
) -> Table:
    design = {field: name for field in _DESIGN if (name := getattr(request, field)) is not None}
    shared, slicing = task.truth_columns(request) | design, request.slicing_columns
    named, parts = shared | task.layout_columns(request), {}
    for key, source in sources.items():
        of_costs = predictors[key].cost_columns if key in predictors else {}
        own = source.prediction_columns | {f"model_id.{field}": name for field, name in of_costs.items()}
        needed = [name for field, name in own.items() if field not in task.optional_fields]
        parts[key] = Part(needed, source.where, source.name if isinstance(source, Candidate) else None)
        own |= {"where.column": source.where.column} if source.where else {}
        named |= {key + field: name for field, name in own.items()}
    require_columns(named | slicing, dataset)
    for predictor in predictors.values():
        predictor.require_features({column.name: column for column in dataset.columns})
    features = [name for predictor in predictors.values() for name in predictor.features]
    dates = [] if request.order_by else date_columns(dataset)
    frame = inputs.frame(dataset.id, [*named.values(), *slicing.values(), *features, *dates])
    return Table(frame, request.item, shared, parts, slicing, request.on_missing == "drop", dataset, inputs.frame)


def _read_output(
    source: SourceFields, predictor: Predictor | None, table: Table, rows: Ints, units: Ints | None
) -> tuple[Output, list[Notice]]:
    if predictor is None:
        return Output(TableCells.of(source.prediction_columns, table.frame, rows), source.threshold, units), []
    output, notices = predictor.output(table.frame, rows, source.threshold)
    if table.dataset and predictor.trained_on_sha256 == table.dataset.sha256:
        message = (
            "The model was fitted on this very table, so these scores flatter it. Evaluate it on other "
            "rows, or cross-validate."
        )
        notices.append(Notice("possible_leakage", message))
    return output, notices


@contextmanager
def _located_at(prefix: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError as error:
        is_the_sources = (error.location or "").partition(".")[0] in SourceFields.model_fields
        raise InvalidInputError(error.code, error.message, f"{prefix * is_the_sources}{error.location}") from None


def _read_folding(request: Scored, frame: Frame, copies: Floats | None) -> Folding | None:
    if request.fold is None:
        if request.repeat is not None:
            raise InvalidInputError("invalid_split", "`repeat` needs `fold`. Name both columns.", "repeat")
        return None
    folds = places_in_order(frame[request.fold])
    repeats = np.zeros_like(folds) if request.repeat is None else places_in_order(frame[request.repeat])
    _, first_rows, places, sizes = np.unique(
        repeats.astype(np.int64) * (folds.max() + 1) + folds, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sizes) > MAX_FOLDS:
        message = f"There are {len(sizes):,} folds, and the limit is {MAX_FOLDS:,}. Check that `fold` names the folds."
        raise InvalidInputError("run_too_large", message, "fold")
    if copies is not None:
        sizes = np.bincount(places, copies)
    n_train = np.bincount(repeats, copies)[repeats[first_rows]] - sizes
    if not n_train.all():
        message = (
            "Each repeat needs two folds or more, since a fold's training rows are taken to be the others'. "
            "For repeated holdouts, send the scores and the sizes to `/v1/scores/folds`."
        )
        raise InvalidInputError("invalid_split", message, "fold")
    return Folding(repeats, folds, places, len(sizes), float(sizes.sum() / n_train.sum()))


def _warn_of_split_groups(groups: Ints | None, folding: Folding | None) -> list[Notice]:
    if groups is None or folding is None:
        return []
    table = pl.DataFrame({"group": groups, "repeat": folding.repeats, "fold": folding.folds})
    spread = table.group_by("group", "repeat").agg(pl.col("fold").n_unique()).filter(pl.col("fold") > 1)
    if spread.is_empty():
        return []
    message = (
        f"The rows of {count(spread['group'].n_unique(), 'group')} lie in more than one fold, so models were tested on "
        "groups that they had trained on. Keep each group within one fold."
    )
    return [Notice("possible_leakage", message)]
