"""Whether a target holds classes or quantities."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from foldwise.core.predictions import Task
from foldwise.errors import InvalidInputError
from foldwise.schemas.runs import RunRequest
from foldwise.scoring.rules import tasks_of_options
from foldwise.tables.frame import type_of
from foldwise.wording import quote, quote_all

MOST_AMBIGUOUS_VALUES = 20


def choose_task(request: RunRequest, target: pl.Series, implied: Mapping[str, str | None]) -> Task:
    """`implied` holds, by field, the task that other parts of the request call for."""
    claims = {"task": request.task, **implied, **tasks_of_options(request, request.metrics)}
    fields = {task: field for field, task in reversed(claims.items()) if task}
    if len(fields) > 1:
        raise InvalidInputError(
            "task_mismatch",
            f"`{fields['classification']}` is for classification, but `{fields['regression']}` is for "
            "regression. Change one of them.",
            max(fields.values(), key=list(claims).index),
        )
    if "regression" in fields:
        return "regression"
    if type_of(target) == "datetime" and not fields:
        message = f"The target {quote(request.target)} holds dates. Turn them into numbers, or into classes."
        raise InvalidInputError("wrong_column_type", message, "target")
    if type_of(target) != "number" or request.task:
        return "classification"

    values = target.drop_nulls().unique().sort().cast(pl.Float64).to_numpy()
    is_whole = bool((values == np.floor(values)).all())
    if fields and not is_whole and len(values) > MOST_AMBIGUOUS_VALUES:
        raise InvalidInputError(
            "task_mismatch",
            f"`{fields['classification']}` is for classification, but the target {quote(request.target)} holds "
            f"{len(values):,} different numbers with fractions. Choose a model and options for regression or, "
            "if these really are classes, set `task`.",
            fields["classification"],
        )
    if fields or (len(values) <= 2 and {*values} <= {0, 1}):
        return "classification"
    if is_whole and len(values) <= MOST_AMBIGUOUS_VALUES:
        raise InvalidInputError(
            "ambiguous_task",
            f"The target {quote(request.target)} holds a few whole numbers ({quote_all(map(int, values))}), which "
            'could be classes or quantities. Set `task` to "classification" or "regression".',
            "task",
        )
    return "regression"
