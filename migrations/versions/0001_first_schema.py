"""Projects, datasets, models, runs, checkpoints, idempotency keys and workers."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names]


def _optional(type_: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names]


def _create_owned(table: str, key: list[str], *items: Any) -> None:
    op.create_table(
        table,
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.id", name=f"fk_{table}_project_id"), nullable=False),
        *items,
        sa.PrimaryKeyConstraint(*key, name=f"pk_{table}"),
    )


def _run_id(table: str) -> sa.Column[Any]:
    run = sa.ForeignKey("runs.id", name=f"fk_{table}_run_id", ondelete="CASCADE")
    return sa.Column("run_id", sa.Text, run, nullable=False)


def upgrade() -> None:
    op.create_table(
        "projects",
        *_required(sa.Text, "id", "name"),
        *_required(sa.DateTime, "created_at"),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
    )
    _create_owned(
        "datasets",
        ["project_id", "id"],
        *_required(sa.Text, "id", "sha256"),
        *_optional(sa.Text, "name", "parent_id"),
        *_required(sa.BigInteger, "n_rows"),
        *_required(sa.Boolean, "sealed", "built_in"),
        *_required(sa.Integer, "times_evaluated"),
        *_required(sa.DateTime, "created_at"),
        *_required(sa.JSON, "read_as", "warnings", "columns"),
    )
    _create_owned(
        "models",
        ["id"],
        *_required(sa.Text, "id", "run_id"),
        *_required(sa.DateTime, "created_at"),
        *_required(sa.JSON, "listed", "details"),
    )
    # The large documents come last, since SQLite reads through a row to reach a column.
    _create_owned(
        "runs",
        ["id"],
        *_required(sa.Text, "id", "kind", "status"),
        *_optional(sa.Text, "name"),
        *_required(sa.Integer, "progress_done", "progress_total", "attempts", "fence", "losses"),
        *_optional(sa.Double, "lease_until"),
        *_required(sa.DateTime, "created_at"),
        *_optional(sa.DateTime, "started_at", "finished_at"),
        *_required(sa.JSON, "tags", "provenance", "files", "request", "warnings", "summary"),
        *_optional(sa.JSON, "error", "result"),
    )
    _create_owned("run_links", ["run_id", "kind", "value"], _run_id("run_links"), *_required(sa.Text, "kind", "value"))
    _create_owned(
        "checkpoints",
        ["run_id", "task"],
        _run_id("checkpoints"),
        *_required(sa.Integer, "task"),
        *_required(sa.Text, "code_version"),
        *_optional(sa.Text, "blob_key"),
        *_optional(sa.LargeBinary, "payload"),
    )
    _create_owned(
        "idempotency_keys",
        ["project_id", "key"],
        *_required(sa.Text, "key", "fingerprint", "resource_id"),
        *_required(sa.DateTime, "created_at"),
    )
    op.create_table(
        "workers",
        *_required(sa.Text, "id"),
        *_required(sa.Double, "alive_until"),
        sa.PrimaryKeyConstraint("id", name="pk_workers"),
    )
    for table in ("datasets", "models", "runs"):
        op.create_index(f"ix_{table}_listing", table, ["project_id", "created_at", "id"])
    op.create_index("ix_runs_queue", "runs", ["status", "created_at"])
    op.create_index("ix_run_links_lookup", "run_links", ["project_id", "kind", "value"])
    op.create_index("ix_idempotency_keys_resource", "idempotency_keys", ["project_id", "resource_id"])
