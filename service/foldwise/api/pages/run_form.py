"""The form that starts a cross-validation, as a request. It names columns by place, since browsers alter text."""

from typing import Any

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from foldwise.api.pages.replies import Fields
from foldwise.errors import InvalidInputError
from foldwise.schemas.cross_validations import CrossValidationRequest
from foldwise.schemas.datasets import Dataset

# The form has the options of every model; each takes its own.
_OPTION_OF = {"tree": "max_depth", "random_forest": "max_depth", "linear": "l2", "logistic": "l2"}


def read_request(form: Fields, dataset: Dataset) -> CrossValidationRequest:
    names = {str(place): column.name for place, column in enumerate(dataset.columns)}

    def columns(field: str) -> list[str]:
        if not all(place in names for place in form.getlist(field)):
            raise InvalidInputError("unknown_column", "The table has no such column. Choose one from the list.", field)
        return [names[place] for place in form.getlist(field)]

    target, group_by = (next(iter(columns(field)), None) for field in ("target", "group_by"))
    if target is None:
        raise InvalidInputError("invalid_request", "Choose the column to predict.", "target")
    kind = form.get("model", "")
    option = _OPTION_OF.get(kind)
    body = _given(
        data={"dataset_id": dataset.id},
        target=target,
        **{field: [name for name in columns(field) if name != target] for field in ("exclude", "categorical")},
        model=_given(kind=kind, **({option: _number(form, option)} if option else {})),
        split=_given(kind="kfold", folds=_number(form, "folds"), repeats=_number(form, "repeats"), group_by=group_by),
        **{field: form.get(field) for field in ("task", "positive", "name")},
    )
    try:
        return CrossValidationRequest.model_validate(body)
    except ValidationError as error:
        found = [each | {"loc": ("body", *each["loc"])} for each in error.errors()]
        raise RequestValidationError(found, body=body) from None


def _given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def _number(form: Fields, field: str) -> float | str | None:
    """What is no number stays text, for the schema to refuse."""
    try:
        return float(form[field]) if field in form else None
    except ValueError:
        return form[field]
