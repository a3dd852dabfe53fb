"""Studies and their trials."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "studies",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("id", "project_id")),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("request", "warnings")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("max_trials", "n_trials")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("n_completed", "n_failed")),
        sa.Column("best", sa.JSON),
        sa.Column("created_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime),
        sa.PrimaryKeyConstraint("id", name="pk_studies"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_studies_project_id"),
    )
    op.create_index("ix_studies_listing", "studies", ["project_id", "created_at", "id"])
    op.create_table(
        "study_trials",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("project_id", "study_id", "status")),
        sa.Column("number", sa.Integer, nullable=False),
        *(sa.Column(name, sa.JSON, nullable=False) for name in ("point", "params")),
        *(sa.Column(name, sa.Text) for name in ("phase", "client_id")),
        sa.Column("value", sa.Double),
        sa.Column("handed_out_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("study_id", "number", name="pk_study_trials"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_study_trials_project_id"),
        sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name="fk_study_trials_study_id", ondelete="CASCADE"),
    )
    op.create_index("ix_study_trials_pending", "study_trials", ["study_id", "status", "number"])
