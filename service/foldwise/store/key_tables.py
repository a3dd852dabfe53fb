"""The table of API keys."""

from sqlalchemy import Column, ForeignKey, Table, Text

from foldwise.store.tables import UtcTime, metadata

# A row is never deleted: that there is one, even revoked, is what turns authentication on.
api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("project_id", Text, ForeignKey("projects.id"), nullable=False),
    Column("name", Text),
    Column("sha256", Text, nullable=False, unique=True),
    # The key's first characters, by which its holder can tell it in a list.
    Column("prefix", Text, nullable=False),
    Column("created_at", UtcTime, nullable=False),
    Column("revoked_at", UtcTime),
)
