"""Results so far, and what webhooks and housekeeping need."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "results_so_far",
        sa.Column("project_id", sa.Text, sa.ForeignKey("projects.id"), nullable=False),
        sa.Column("run_id", sa.Text, sa.ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("content", sa.JSON, nullable=False),
    )
    op.add_column("runs", sa.Column("seconds_spent", sa.Double, nullable=False, server_default=sa.text("0")))
    op.add_column("runs", sa.Column("webhook_due", sa.Double))
    op.add_column("runs", sa.Column("webhook_tries", sa.Integer, nullable=False, server_default=sa.text("0")))
    op.create_index("ix_runs_webhooks", "runs", ["webhook_due"])
