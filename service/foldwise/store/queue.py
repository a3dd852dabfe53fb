"""The runs table as a queue: claims, leases and fenced writes."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, func, literal, or_, select, update

from foldwise.store.database import clock
from foldwise.store.store import now
from foldwise.store.tables import UtcTime, runs


class LeaseLostError(Exception):
    """The run was cancelled, or another worker has taken it over."""


@dataclass(frozen=True, eq=False)
class Claim:
    """One worker's hold on one run. `losses` counts the processes lost since its last checkpoint."""

    run_id: str
    project_id: str
    kind: str
    fence: int
    losses: int
    request: dict[str, Any]
    provenance: dict[str, Any]
    warnings: list[dict[str, Any]]


def has_work(connection: Connection, kinds: Collection[str], held: Collection[str]) -> bool:
    """Lets an idle worker look without taking the write lock."""
    return connection.scalar(_next_in_line(connection, kinds, held)) is not None


def claim(connection: Connection, kinds: Collection[str], held: Collection[str], lease_seconds: float) -> Claim | None:
    """The oldest run that is queued or whose lease has run out, other than those already `held`."""
    chosen = _next_in_line(connection, kinds, held).with_for_update(skip_locked=True).correlate(None)
    taking = (
        update(runs)
        .where(runs.c.id == chosen.scalar_subquery())
        .values(
            status="running",
            attempts=runs.c.attempts + 1,
            fence=runs.c.fence + 1,
            losses=runs.c.losses + case((runs.c.status == "running", 1), else_=0),
            lease_until=clock(connection) + lease_seconds,
            started_at=func.coalesce(runs.c.started_at, literal(now(), UtcTime)),
        )
        .returning(*runs.c["id", "project_id", "kind", "fence", "losses", "request", "provenance", "warnings"])
    )
    row = connection.execute(taking).first()
    return None if row is None else Claim(*row)


def still_held(connection: Connection, claims: Collection[Claim]) -> set[str]:
    return set(connection.scalars(select(runs.c.id).where(or_(*map(_is_held, claims)))))


def renew(connection: Connection, claims: Collection[Claim], lease_seconds: float) -> None:
    held = or_(*map(_is_held, claims))
    connection.execute(update(runs).where(held).values(lease_until=clock(connection) + lease_seconds))


def write(connection: Connection, claim: Claim, **values: Any) -> None:
    """Every write of a holder starts here, so a stale one changes nothing and its transaction is undone."""
    if connection.execute(update(runs).where(_is_held(claim)).values(**values)).rowcount != 1:
        raise LeaseLostError


def release(connection: Connection, claim: Claim, *, lost_process: bool) -> None:
    """Back to the queue. Unless a process was lost, the attempt is not counted."""
    cost = {"losses": runs.c.losses + 1} if lost_process else {"attempts": runs.c.attempts - 1}
    write(connection, claim, status="queued", lease_until=None, **cost)


def end(connection: Connection, claim: Claim, status: str, **values: Any) -> None:
    write(connection, claim, status=status, finished_at=now(), lease_until=None, **values)


def _is_held(claim: Claim) -> ColumnElement[bool]:
    return and_(runs.c.id == claim.run_id, runs.c.fence == claim.fence, runs.c.status == "running")


def _next_in_line(connection: Connection, kinds: Collection[str], held: Collection[str]) -> Select[Any]:
    free = or_(runs.c.status == "queued", and_(runs.c.status == "running", runs.c.lease_until < clock(connection)))
    waiting = select(runs.c.id).where(free, runs.c.kind.in_(kinds), runs.c.id.not_in(held))
    return waiting.order_by(runs.c.created_at, runs.c.id).limit(1)
