"""What the worker that holds a monitor reads and writes. Nobody else changes its days or its periods."""

from collections.abc import Collection, Mapping, Sequence
from importlib import import_module
from typing import Any

from sqlalchemy import Connection, RowMapping, Table, bindparam, delete, select, update

from foldwise.store.monitor_tables import monitor_batches, monitor_days, monitor_index, monitor_periods


def unfiled_batches(connection: Connection, monitor_id: str, last: int, limit: int) -> Sequence[RowMapping]:
    own = monitor_batches.c
    query = select(monitor_batches).where(own.monitor_id == monitor_id, own.number <= last).order_by(own.number)
    return connection.execute(query.limit(limit)).mappings().all()


def remove_batches(connection: Connection, monitor_id: str, last: int) -> None:
    own = monitor_batches.c
    connection.execute(delete(monitor_batches).where(own.monitor_id == monitor_id, own.number <= last))


def remove_runs(connection: Connection, monitor_id: str, runs: Sequence[RowMapping]) -> None:
    own, lasts = monitor_index.c, [run["last_batch"] for run in runs]
    connection.execute(delete(monitor_index).where(own.monitor_id == monitor_id, own.last_batch.in_(lasts)))


def stored_days(connection: Connection, monitor_id: str, first: int, last: int) -> dict[int, RowMapping]:
    """In order, but for those that have expired."""
    own = monitor_days.c
    wanted = own.monitor_id == monitor_id, own.day.between(first, last), own.blob_key.is_not(None)
    rows = connection.execute(
        select(own.day, own.blob_key, own.n_rows, own.n_labelled).where(*wanted).order_by(own.day)
    )
    return {row["day"]: row for row in rows.mappings()}


def save_days(connection: Connection, monitor: RowMapping, days: Sequence[dict[str, Any]]) -> None:
    _upsert(connection, monitor_days, monitor, days)


def forget_days(connection: Connection, monitor_id: str, last: int) -> None:
    own = monitor_days.c
    expired = own.monitor_id == monitor_id, own.day <= last, own.blob_key.is_not(None)
    connection.execute(update(monitor_days).where(*expired).values(blob_key=None))


def reading_before(connection: Connection, monitor_id: str, day: int) -> dict[str, Any] | None:
    own = monitor_days.c
    earlier = select(own.reading).where(own.monitor_id == monitor_id, own.day < day, own.reading.is_not(None))
    reading: dict[str, Any] | None = connection.scalar(earlier.order_by(own.day.desc()).limit(1))
    return reading


def save_readings(connection: Connection, monitor_id: str, readings: Mapping[int, dict[str, Any]]) -> None:
    if readings:
        own = monitor_days.c
        each = update(monitor_days).where(own.monitor_id == monitor_id, own.day == bindparam("own_day"))
        connection.execute(each, [{"own_day": day, "reading": reading} for day, reading in readings.items()])


def mark_stale(connection: Connection, monitor: RowMapping, periods: Collection[tuple[str, int]]) -> None:
    _upsert(connection, monitor_periods, monitor, [{"every": e, "day": day, "is_stale": True} for e, day in periods])


def stale_periods(connection: Connection, monitor_id: str, limit: int) -> Sequence[Any]:
    """Oldest first, so that a steady stream of new rows starves none."""
    own = monitor_periods.c
    stale = select(own.every, own.day).where(own.monitor_id == monitor_id, own.is_stale.is_(True))
    return connection.execute(stale.order_by(own.day, own.every).limit(limit)).all()


def save_periods(connection: Connection, monitor: RowMapping, contents: Mapping[tuple[str, int], Any]) -> None:
    rows = [{"every": e, "day": day, "is_stale": False, "content": own} for (e, day), own in contents.items()]
    _upsert(connection, monitor_periods, monitor, rows)


def _upsert(connection: Connection, table: Table, monitor: RowMapping, rows: Sequence[dict[str, Any]]) -> None:
    adding = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert(table)
    changed = {name: adding.excluded[name] for name in rows[0] if name not in table.primary_key.columns}
    owners = {"project_id": monitor["project_id"], "monitor_id": monitor["id"]}
    statement = adding.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed)
    connection.execute(statement, [owners | row for row in rows])
