"""Finds one row of a project by its id."""

from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, RowMapping, Select, Table, bindparam, select

from foldwise.errors import NotFoundError
from foldwise.wording import quote

# `share` keeps a row from being deleted until the transaction ends; `update` is for changing or deleting it.
Lock = Literal["share", "update"] | None


def find_row(
    connection: Connection, table: Table, project_id: str, id_: str, *columns: ColumnElement[Any], lock: Lock = None
) -> RowMapping:
    query, own = _query(table, columns, lock), {"project": project_id, "wanted": id_}
    # No id has a NUL, and PostgreSQL cannot even be asked about one.
    row = None if "\0" in id_ else connection.execute(query, own).mappings().first()
    if row is None:
        noun = table.info.get("noun", table.name.removesuffix("s"))
        message = f"There is no {noun} {quote(id_)}. `GET /v1/{table.name}` lists those that exist."
        raise NotFoundError(f"{noun}_not_found", message)
    return row


@lru_cache(maxsize=256)
def _query(table: Table, columns: tuple[ColumnElement[Any], ...], lock: Lock) -> Select[Any]:
    """Building a statement takes longer than running it, so those that every run needs are built once."""
    query = select(*(columns or table.c)).where(
        table.c.project_id == bindparam("project"), table.c.id == bindparam("wanted")
    )
    return query.with_for_update(read=lock == "share") if lock else query
