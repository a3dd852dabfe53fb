"""The rows that describe stored models."""

from sqlalchemy import Connection, delete, insert, select

from foldwise.schemas.base import PageQuery
from foldwise.schemas.models import ListedModel, Model, ModelPage
from foldwise.store.lookup import Lock, find_row
from foldwise.store.paging import fetch_page
from foldwise.store.reserve import make_room
from foldwise.store.tables import models


def add(connection: Connection, project_id: str, model: Model) -> None:
    listed = set(ListedModel.model_fields)
    connection.execute(
        insert(models).values(
            id=model.id,
            project_id=project_id,
            run_id=model.run_id,
            created_at=model.created_at,
            listed=model.model_dump(mode="json", include=listed),
            details=model.model_dump(mode="json", exclude=listed),
        )
    )


def get(connection: Connection, project_id: str, model_id: str) -> Model:
    row = find_row(connection, models, project_id, model_id)
    return Model.model_validate({**row["listed"], **row["details"]})


def require(connection: Connection, project_id: str, model_id: str, lock: Lock = None) -> None:
    find_row(connection, models, project_id, model_id, models.c.id, lock=lock)


def page(connection: Connection, project_id: str, query: PageQuery) -> ModelPage:
    own = select(models.c.id, models.c.created_at, models.c.listed).where(models.c.project_id == project_id)
    rows, cursor = fetch_page(connection, models, own, query)
    return ModelPage(items=[ListedModel.model_validate(row["listed"]) for row in rows], next_cursor=cursor)


def remove(connection: Connection, project_id: str, model_id: str) -> None:
    make_room(connection)
    connection.execute(delete(models).where(models.c.project_id == project_id, models.c.id == model_id))
