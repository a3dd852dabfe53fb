"""What a run has found before its end. It outlasts a failure or a cancel, and a result replaces it."""

from typing import Any

from sqlalchemy import Connection, delete, select

from foldwise.store.database import insert_if_absent
from foldwise.store.queue import Claim
from foldwise.store.tables import results_so_far as rows


def get(connection: Connection, project_id: str, run_id: str) -> dict[str, Any] | None:
    own = select(rows.c.content).where(rows.c.project_id == project_id, rows.c.run_id == run_id)
    content: dict[str, Any] | None = connection.scalar(own)
    return content


def put(connection: Connection, claim: Claim, batch: int, content: dict[str, Any]) -> None:
    """That of a later batch stands, so a replay does not go backwards."""
    connection.execute(delete(rows).where(rows.c.run_id == claim.run_id, rows.c.batch <= batch))
    row = {"project_id": claim.project_id, "run_id": claim.run_id, "batch": batch, "content": content}
    insert_if_absent(connection, rows, row)


def remove(connection: Connection, run_id: str) -> None:
    connection.execute(delete(rows).where(rows.c.run_id == run_id))
