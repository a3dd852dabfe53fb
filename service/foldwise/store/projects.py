"""Projects. Every other row belongs to one."""

from sqlalchemy import Connection, select

from foldwise.store.database import insert_if_absent
from foldwise.store.store import new_id, now
from foldwise.store.tables import projects


def find_or_add(connection: Connection, name: str) -> str:
    insert_if_absent(connection, projects, {"id": new_id("prj"), "name": name, "created_at": now()})
    return str(connection.execute(select(projects.c.id).where(projects.c.name == name)).scalar_one())
