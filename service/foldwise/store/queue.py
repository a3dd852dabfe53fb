"""The runs table as a queue: claims, leases and fenced writes."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    Integer,
    Select,
    Update,
    and_,
    bindparam,
    case,
    func,
    or_,
    select,
    update,
)

from foldwise.store.database import clock, clock_of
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

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: list(values) for name, values in vars(self).items()}


def has_work(connection: Connection, wanted: Wanted) -> bool:
    """Lets an idle worker look without taking the write lock."""
    return connection.scalar(_one_waiting(connection.dialect.name), wanted.parameters) is not None


def claim(connection: Connection, wanted: Wanted, lease_seconds: float) -> Claim | None:
    """A run that is queued or whose lease has run out: the oldest of the projects with the fewest running."""
    running = connection.execute(_running_by_project(connection.dialect.name)).all()
    parameters = wanted.parameters | {"lease": lease_seconds, "moment": now()}
    for place, (project_id, number) in enumerate(running):
        parameters |= {f"project_{place}": project_id, f"running_{place}": number}
    row = connection.execute(_taking(connection.dialect.name, len(running)), parameters).first()
    return None if row is None else Claim(*row)


def still_held(connection: Connection, claims: Collection[Claim]) -> set[str]:
    fences = dict(connection.execute(_FENCES, {"ids": [claim.run_id for claim in claims]}).all())
    return {claim.run_id for claim in claims if fences.get(claim.run_id) == claim.fence}


def renew(connection: Connection, claims: Collection[Claim], lease_seconds: float) -> None:
    # In one order, since two workers can each believe that they hold the same runs.
    holders = [_holder(claim) for claim in sorted(claims, key=lambda claim: claim.run_id)]
    connection.execute(_WRITING.values(lease_until=clock(connection) + lease_seconds), holders)


def write(connection: Connection, claim: Claim, **values: Any) -> None:
    """Every write of a holder starts here, so a stale one changes nothing and its transaction is undone."""
    computed = {name: values.pop(name) for name in list(values) if isinstance(values[name], ColumnElement)}
    if connection.execute(_WRITING.values(computed) if computed else _WRITING, _holder(claim) | values).rowcount != 1:
        raise LeaseLostError


def release(connection: Connection, claim: Claim, *, lost_process: bool) -> None:
    """Back to the queue. Unless a process was lost, the attempt is not counted."""
    cost = {"losses": runs.c.losses + 1} if lost_process else {"attempts": runs.c.attempts - 1}
    write(connection, claim, status="queued", lease_until=None, **cost)


def end(connection: Connection, claim: Claim, status: str, **values: Any) -> None:
    write(connection, claim, status=status, finished_at=now(), lease_until=None, **values)


def _holder(claim: Claim) -> dict[str, Any]:
    return {"held_id": claim.run_id, "held_fence": claim.fence, "seconds_spent": claim.seconds_spent}


def _is_held(run_id: object, fence: object) -> ColumnElement[bool]:
    return and_(runs.c.id == run_id, runs.c.fence == fence, runs.c.status == "running")


# Building a statement takes longer than running it, so those that every run needs are built once.
_WRITING = update(runs).where(_is_held(bindparam("held_id"), bindparam("held_fence")))
_FENCES = select(runs.c.id, runs.c.fence).where(runs.c.id.in_(bindparam("ids")), runs.c.status == "running")


def _has_expired(dialect: str) -> ColumnElement[bool]:
    return runs.c.lease_until < clock_of(dialect)


@cache
def _one_waiting(dialect: str) -> Select[Any]:
    free = or_(runs.c.status == "queued", and_(runs.c.status == "running", _has_expired(dialect)))
    unwanted = or_(runs.c.id.in_(bindparam("but_runs")), runs.c.project_id.in_(bindparam("but_projects")))
    return select(runs.c.id).where(free, runs.c.kind.in_(bindparam("kinds")), ~unwanted).limit(1)


@cache
def _running_by_project(dialect: str) -> Select[Any, int]:
    held = select(runs.c.project_id, func.count()).where(runs.c.status == "running", ~_has_expired(dialect))
    return held.group_by(runs.c.project_id)


@lru_cache(maxsize=64)
def _taking(dialect: str, n_busy_projects: int) -> Update:
    busy = [
        (runs.c.project_id == bindparam(f"project_{place}"), bindparam(f"running_{place}", type_=Integer))
        for place in range(n_busy_projects)
    ]
    first = _one_waiting(dialect).order_by(*([case(*busy, else_=0)] if busy else []), runs.c.created_at, runs.c.id)
    return (
        update(runs)
        .where(runs.c.id == first.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
        .values(
            status="running",
            attempts=runs.c.attempts + 1,
            fence=runs.c.fence + 1,
            losses=runs.c.losses + case((runs.c.status == "running", 1), else_=0),
            lease_until=clock_of(dialect) + bindparam("lease", type_=Double),
            started_at=func.coalesce(runs.c.started_at, bindparam("moment", type_=UtcTime)),
        )
        .returning(*runs.c[_CLAIMED])
    )
