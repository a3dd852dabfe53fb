"""The tables of studies."""

from sqlalchemy import Column, Double, ForeignKey, Index, Integer, PrimaryKeyConstraint, Table, Text

from foldwise.store.tables import Document, UtcTime, metadata

# Whoever changes a study's trials holds the lock on its row.
studies = Table(
    "studies",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, ForeignKey("projects.id"), nullable=False),
    Column("request", Document, nullable=False),
    Column("max_trials", Integer, nullable=False),
    Column("n_trials", Integer, nullable=False),
    Column("n_completed", Integer, nullable=False),
    Column("n_failed", Integer, nullable=False),
    Column("best", Document),
    Column("warnings", Document, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("finished_at", UtcTime),
    Index("ix_studies_listing", "project_id", "created_at", "id"),
    info={"noun": "study"},
)

study_trials = Table(
    "study_trials",
    metadata,
    Column("project_id", Text, ForeignKey("projects.id"), nullable=False),
    Column("study_id", Text, ForeignKey("studies.id", ondelete="CASCADE"), nullable=False),
    Column("number", Integer, nullable=False),
    # The search's own coordinates, and the values that they stand for.
    Column("point", Document, nullable=False),
    Column("params", Document, nullable=False),
    Column("phase", Text),
    Column("status", Text, nullable=False),
    Column("value", Double),
    # Who was given the trial last, and when, in seconds since 1970 by the database's clock.
    Column("client_id", Text),
    Column("handed_out_at", Double, nullable=False),
    PrimaryKeyConstraint("study_id", "number"),
    Index("ix_study_trials_pending", "study_id", "status", "number"),
)
