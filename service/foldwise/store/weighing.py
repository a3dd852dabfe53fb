"""Charges a request for the documents that a query would bring, before it brings them.

A run's result or a page of wide datasets can have hundreds of megabytes, and only the database knows which do.
"""

from functools import reduce
from operator import add
from typing import Any

from sqlalchemy import JSON, BigInteger, Connection, Select, Text, cast, event, func, select

from foldwise.processes.allowance import is_bounded, spend
from foldwise.store.database import Database

# To parse a byte, validate it, and write it as JSON or draw it in a report.
SECONDS_A_BYTE = 3e-7


def weigh_documents(database: Database) -> None:
    if not event.contains(database.engine, "before_execute", _weigh):
        event.listen(database.engine, "before_execute", _weigh)


def _weigh(connection: Connection, statement: object, _many: object, parameters: dict[str, Any], _: object) -> None:
    if not (is_bounded() and isinstance(statement, Select)):
        return
    if documents := [column for column in statement.selected_columns if isinstance(column.type, JSON)]:
        lengths = (cast(func.coalesce(func.length(cast(column, Text)), 0), BigInteger) for column in documents)
        rows = statement.with_only_columns(reduce(add, lengths).label("size"), maintain_column_froms=True).subquery()
        spend(SECONDS_A_BYTE * int(connection.scalar(select(func.sum(rows.c.size)), parameters) or 0))
