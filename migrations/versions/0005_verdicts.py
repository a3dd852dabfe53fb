"""A run's verdict and headline. Those already stored get their verdict here, and their headline when next read."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("runs", sa.Column("verdict", sa.Text))
    op.add_column("runs", sa.Column("headline", sa.Text))
    runs = sa.table("runs", *map(sa.column, ("id", "kind", "status", "verdict")), sa.column("result", sa.JSON))
    judged = runs.c.kind.in_(("evaluation", "comparison", "diagnosis")) & (runs.c.status == "succeeded")
    connection = op.get_bind()
    # One by one and not in SQL, since PostgreSQL's JSON operators refuse a document with \u0000 in any label.
    for run_id in connection.scalars(sa.select(runs.c.id).where(judged)).all():
        own = runs.c.id == run_id
        if verdict := connection.execute(sa.select(runs.c.result).where(own)).scalar_one()["verdict"]:
            connection.execute(sa.update(runs).where(own).values(verdict=verdict))
