"""API keys, by their hashes."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, func, insert, literal, or_, select, update

from foldwise.store.key_tables import api_keys as keys
from foldwise.store.store import new_id, now
from foldwise.store.tables import UtcTime, projects


@dataclass(frozen=True)
class KeyRecord:
    id: str
    project: str
    name: str | None
    prefix: str
    created_at: datetime
    revoked_at: datetime | None


_RECORDS = select(keys.c.id, projects.c.name, *keys.c["name", "prefix", "created_at", "revoked_at"]).join(projects)


def add(connection: Connection, project_id: str, name: str | None, sha256: str, prefix: str) -> None:
    row = {"id": new_id("key"), "project_id": project_id, "name": name, "sha256": sha256, "prefix": prefix}
    connection.execute(insert(keys).values(**row, created_at=now()))


def any_made(connection: Connection) -> bool:
    return connection.scalar(select(keys.c.id).limit(1)) is not None


def find(connection: Connection, sha256: str) -> KeyRecord | None:
    row = connection.execute(_RECORDS.where(keys.c.sha256 == sha256)).first()
    return None if row is None else KeyRecord(*row)


def list_all(connection: Connection) -> list[KeyRecord]:
    return [KeyRecord(*row) for row in connection.execute(_RECORDS.order_by(keys.c.created_at, keys.c.id))]


def revoke(connection: Connection, key_id: str, sha256: str) -> str | None:
    """The id of the key that has this id or this hash, if there is one."""
    first_time = func.coalesce(keys.c.revoked_at, literal(now(), UtcTime))
    revoking = update(keys).where(or_(keys.c.id == key_id, keys.c.sha256 == sha256)).values(revoked_at=first_time)
    revoked: str | None = connection.scalar(revoking.returning(keys.c.id))
    return revoked
