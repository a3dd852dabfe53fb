"""Stored models."""

from typing import Annotated

from fastapi import Query, Response

from foldwise.api.dependencies import CurrentProject, Limits
from foldwise.api.files import file_route, send_file
from foldwise.api.routing import make_router
from foldwise.schemas.base import FileQuery, PageQuery
from foldwise.schemas.models import Model, ModelPage, PredictionRequest, Predictions, Tree
from foldwise.services import models

router = make_router("/v1/models", "models")


@router.get("")
def list_models(query: Annotated[PageQuery, Query()], project: CurrentProject) -> ModelPage:
    """Models, newest first, without their coefficients or trees."""
    return models.list_models(project, query)


@router.get("/{id}")
def get_model(id: str, project: CurrentProject) -> Model:
    """A model, with its coefficients or the top of its tree."""
    return models.get_model(project, id)


@router.get("/{id}/tree")
def get_model_tree(id: str, project: CurrentProject) -> Tree:
    """Every node and rule of a tree, however many there are."""
    return models.get_tree(project, id)


@router.delete("/{id}", status_code=204)
def delete_model(id: str, project: CurrentProject) -> None:
    """Deletes a model, unless an unfinished run needs it."""
    models.delete_model(project, id)


@router.post("/{id}/predictions")
def predict(id: str, body: PredictionRequest, project: CurrentProject, limits: Limits) -> Predictions:
    """Predicts for inline rows or a stored dataset. Columns bind by name, and extra ones are ignored."""
    limits.check_inline(body)
    limits.check_json_reply(project, id, body)
    return models.predict(project, id, body)


@router.post("/{id}/predictions/file", **file_route("csv", "parquet"))
def predict_to_file(
    id: str, body: PredictionRequest, query: Annotated[FileQuery, Query()], project: CurrentProject, limits: Limits
) -> Response:
    """The same as a file. The header `Foldwise-Warnings` has the codes of any warnings."""
    limits.check_inline(body)
    return send_file(*models.predict_to_file(project, id, body, query.format))
