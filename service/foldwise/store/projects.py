"""Projects. Every other row belongs to one."""

from sqlalchemy import Connection, select

from foldwise.store.database import insert_if_absent
from foldwise.store.key_tables import api_keys
from foldwise.store.schema import metadata
from foldwise.store.store import new_id, now
from foldwise.store.tables import datasets, projects

# Where everything is stored until there is a key.
DEFAULT_NAME = "default"


def find_or_add(connection: Connection, name: str) -> str:
    insert_if_absent(connection, projects, {"id": new_id("prj"), "name": name, "created_at": now()})
    return str(connection.execute(select(projects.c.id).where(projects.c.name == name)).scalar_one())


def lock(connection: Connection, project_id: str) -> None:
    """Until the transaction ends. The lock is of the kind that still lets others add rows to the project."""
    connection.execute(select(projects.c.id).where(projects.c.id == project_id).with_for_update(key_share=True))


def has_data(connection: Connection, name: str) -> bool:
    """Whether the project has a row of any kind, other than its keys and its built-in datasets."""
    project_id = connection.scalar(select(projects.c.id).where(projects.c.name == name))
    for table in metadata.tables.values():
        if "project_id" in table.c and table is not api_keys:
            rows = select(table.c.project_id).where(table.c.project_id == project_id).limit(1)
            if connection.scalar(rows.where(~datasets.c.built_in) if table is datasets else rows):
                return True
    return False
