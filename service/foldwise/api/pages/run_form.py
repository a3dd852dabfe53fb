"""The form that starts a cross-validation, as a request. It names columns by place, since browsers alter text."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from foldwise.api.pages.replies import Fields
from foldwise.errors import InvalidInputError
from foldwise.schemas.cross_validations import CrossValidationRequest
from foldwise.schemas.datasets import Dataset

_WITH_DEPTH = ("tree", "random_forest")


def read_request(form: Fields, dataset: Dataset) -> CrossValidationRequest:
    names = {str(place): column.name for place, column in enumerate(dataset.columns)}

    def columns(field: str) -> list[str]:
        if not all(place in names for place in form.getlist(field)):
            raise InvalidInputError("unknown_column", "The table has no such column. Choose one from the list.", field)
        return [names[place] for place in form.getlist(field)]

    target, group_by = (next(iter(columns(field)), None) for field in ("target", "group_by"))
    if target is None:
        raise InvalidInputError("invalid_request", "Choose the column to predict.", "target")
    kind = form.get("model")
    body = _given(
        data={"dataset_id": dataset.id},
        target=target,
        exclude=[name for name in columns("exclude") if name != target],
        model=_given(kind=kind, max_depth=_whole(form, "max_depth") if kind in _WITH_DEPTH else None),
        split=_given(kind="kfold", folds=_whole(form, "folds"), repeats=_whole(form, "repeats"), group_by=group_by),
        **{field: form.get(field) for field in ("task", "positive", "name")},
    )
    try:
        return CrossValidationRequest.model_validate(body)
    except ValidationError as error:
        found = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(found, body=body) from None


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _whole(form: Fields, field: str) -> int | str | None:
    """What is no whole number stays text, for the schema to refuse."""
    try:
        return int(form[field]) if field in form else None
    except ValueError:
        return form[field]
