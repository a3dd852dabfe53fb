"""The runs table as a queue: claims, leases and fenced writes."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, case, func, literal, or_, select, update

from foldwise.store.database import clock
from foldwise.store.store import now
from foldwise.store.tables import UtcTime, runs

_CLAIMED = ("id", "project_id", "kind", "fence", "losses", "request", "provenance", "warnings", "seconds_spent")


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
    seconds_before: float
    taken_at: float = field(default_factory=time.monotonic)

    @property
    def seconds_spent(self) -> float:
        """By all attempts. The time between them, as while the service is down, does not count."""
        return self.seconds_before + time.monotonic() - self.taken_at


@dataclass(frozen=True)
class Wanted:
    """The runs that a worker would take."""

    kinds: Collection[str]
    but_runs: Collection[str] = ()
    but_projects: Collection[str] = ()


def has_work(connection: Connection, wanted: Wanted) -> bool:
    """Lets an idle worker look without taking the write lock."""
    return connection.scalar(_one_waiting(connection, wanted)) is not None


def claim(connection: Connection, wanted: Wanted, lease_seconds: float) -> Claim | None:
    """A run that is queued or whose lease has run out: the oldest of the projects with the fewest running."""
    held = select(runs.c.project_id, func.count()).where(runs.c.status == "running", ~_has_expired(connection))
    running = dict(connection.execute(held.group_by(runs.c.project_id)).all())
    fewest = [case(running, value=runs.c.project_id, else_=0)] if running else []
    first = _one_waiting(connection, wanted).order_by(*fewest, runs.c.created_at, runs.c.id)
    chosen = first.with_for_update(skip_locked=True).correlate(None)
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
        .returning(*runs.c[_CLAIMED])
    )
    row = connection.execute(taking).first()
    return None if row is None else Claim(*row)


def still_held(connection: Connection, claims: Collection[Claim]) -> set[str]:
    return set(connection.scalars(select(runs.c.id).where(or_(*map(_is_held, claims)))))


def renew(connection: Connection, claims: Collection[Claim], lease_seconds: float) -> None:
    spent = case({claim.run_id: claim.seconds_spent for claim in claims}, value=runs.c.id)
    renewal = update(runs).where(or_(*map(_is_held, claims)))
    connection.execute(renewal.values(lease_until=clock(connection) + lease_seconds, seconds_spent=spent))


def write(connection: Connection, claim: Claim, **values: Any) -> None:
    """Every write of a holder starts here, so a stale one changes nothing and its transaction is undone."""
    writing = update(runs).where(_is_held(claim)).values(seconds_spent=claim.seconds_spent, **values)
    if connection.execute(writing).rowcount != 1:
        raise LeaseLostError


def release(connection: Connection, claim: Claim, *, lost_process: bool) -> None:
    """Back to the queue. Unless a process was lost, the attempt is not counted."""
    cost = {"losses": runs.c.losses + 1} if lost_process else {"attempts": runs.c.attempts - 1}
    write(connection, claim, status="queued", lease_until=None, **cost)


def end(connection: Connection, claim: Claim, status: str, **values: Any) -> None:
    write(connection, claim, status=status, finished_at=now(), lease_until=None, **values)


def _is_held(claim: Claim) -> ColumnElement[bool]:
    return and_(runs.c.id == claim.run_id, runs.c.fence == claim.fence, runs.c.status == "running")


def _has_expired(connection: Connection) -> ColumnElement[bool]:
    return runs.c.lease_until < clock(connection)


def _one_waiting(connection: Connection, wanted: Wanted) -> Select[Any]:
    free = or_(runs.c.status == "queued", and_(runs.c.status == "running", _has_expired(connection)))
    unwanted = or_(runs.c.id.in_(wanted.but_runs), runs.c.project_id.in_(wanted.but_projects))
    return select(runs.c.id).where(free, runs.c.kind.in_(wanted.kinds), ~unwanted).limit(1)
