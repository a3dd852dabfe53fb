"""Finds one row of a project by its id."""

from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, RowMapping, Table, select

from foldwise.errors import NotFoundError
from foldwise.wording import quote

# `share` keeps a row from being deleted until the transaction ends; `update` is for changing or deleting it.
Lock = Literal["share", "update"] | None


def find_row(
    connection: Connection, table: Table, project_id: str, id_: str, *columns: ColumnElement[Any], lock: Lock = None
) -> RowMapping:
    query = select(*(columns or table.c)).where(table.c.project_id == project_id, table.c.id == id_)
    if lock:
        query = query.with_for_update(read=lock == "share")
    # No id has a NUL, and PostgreSQL cannot even be asked about one.
    row = None if "\0" in id_ else connection.execute(query).mappings().first()
    if row is None:
        noun = table.info.get("noun", table.name.removesuffix("s"))
        message = f"There is no {noun} {quote(id_)}. `GET /v1/{table.name}` lists those that exist."
        raise NotFoundError(f"{noun}_not_found", message)
    return row
