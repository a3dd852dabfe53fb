"""The results of a run's finished tasks, kept until the run ends."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

from sqlalchemy import Connection, delete, insert, select

from foldwise.store.queue import Claim
from foldwise.store.tables import checkpoints


@dataclass(frozen=True)
class Checkpoint:
    task: int
    code_version: str
    payload: bytes | None
    blob_key: str | None


def add(connection: Connection, claim: Claim, new: Sequence[Checkpoint]) -> None:
    owner = {"project_id": claim.project_id, "run_id": claim.run_id}
    connection.execute(insert(checkpoints), [owner | asdict(checkpoint) for checkpoint in new])


def get_all(connection: Connection, run_id: str) -> list[Checkpoint]:
    columns = checkpoints.c["task", "code_version", "payload", "blob_key"]
    return [Checkpoint(*row) for row in connection.execute(select(*columns).where(checkpoints.c.run_id == run_id))]


def remove_all(connection: Connection, run_id: str) -> list[str]:
    """Returns the blobs to delete once the transaction has committed."""
    removal = delete(checkpoints).where(checkpoints.c.run_id == run_id).returning(checkpoints.c.blob_key)
    return [key for key in connection.scalars(removal) if key]
