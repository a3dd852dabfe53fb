"""The webhooks that are due. A run is marked when it is stored, so no way of ending it can miss its webhook."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Select, select, update

from foldwise.schemas.runs import UNFINISHED
from foldwise.store.database import clock
from foldwise.store.tables import runs

_TOLD = ("id", "kind", "name", "tags", "status", "summary", "error", "finished_at", "verdict", "headline")


@dataclass(frozen=True)
class Delivery:
    url: str
    # Counting this one.
    tries: int
    run: dict[str, Any]


def any_due(connection: Connection) -> bool:
    return connection.scalar(_next_due(connection)) is not None


def take(connection: Connection, hold_seconds: float) -> Delivery | None:
    """It is due again after `hold_seconds`, in case the taker dies."""
    chosen = _next_due(connection).with_for_update(skip_locked=True).correlate(None)
    taking = (
        update(runs)
        .where(runs.c.id == chosen.scalar_subquery())
        .values(webhook_due=clock(connection) + hold_seconds, webhook_tries=runs.c.webhook_tries + 1)
        .returning(runs.c.request, runs.c.webhook_tries, *runs.c[_TOLD])
    )
    row = connection.execute(taking).mappings().first()
    if row is None:
        return None
    return Delivery(row["request"]["webhook_url"], row["webhook_tries"], {name: row[name] for name in _TOLD})


def settle(connection: Connection, delivery: Delivery, retry_seconds: float | None) -> None:
    due = None if retry_seconds is None else clock(connection) + retry_seconds
    own = (runs.c.id == delivery.run["id"]) & (runs.c.webhook_tries == delivery.tries)
    connection.execute(update(runs).where(own).values(webhook_due=due))


def _next_due(connection: Connection) -> Select[Any]:
    # As a subquery the clock is read once, which lets PostgreSQL use the index.
    due = runs.c.webhook_due <= select(clock(connection)).scalar_subquery()
    return select(runs.c.id).where(due, runs.c.status.not_in(UNFINISHED)).order_by(runs.c.webhook_due).limit(1)
