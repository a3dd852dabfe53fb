"""Which workers are alive."""

from sqlalchemy import Connection, delete, insert, select

from foldwise.store.database import clock
from foldwise.store.tables import workers


def announce(connection: Connection, worker_id: str, seconds: float) -> None:
    withdraw(connection, worker_id)
    connection.execute(insert(workers).values(id=worker_id, alive_until=clock(connection) + seconds))


def withdraw(connection: Connection, worker_id: str) -> None:
    connection.execute(delete(workers).where(workers.c.id == worker_id))


def forget_dead(connection: Connection) -> None:
    connection.execute(delete(workers).where(workers.c.alive_until < clock(connection)))


def any_alive(connection: Connection, but: str = "") -> bool:
    alive = select(workers.c.id).where(workers.c.alive_until >= clock(connection), workers.c.id != but)
    return connection.scalar(alive.limit(1)) is not None
