"""Lists, newest first. A cursor names the last row seen, so rows that come or go shift no page."""

import base64
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, Table, and_, or_

from foldwise.errors import InvalidInputError
from foldwise.schemas.base import PageQuery


def invalid_cursor() -> InvalidInputError:
    message = "This is not a cursor of this list. Send a `next_cursor` as it came, or none for the first page."
    return InvalidInputError("invalid_cursor", message, "cursor")


def fetch_page(
    connection: Connection, table: Table, query: Select[Any], page: PageQuery
) -> tuple[Sequence[RowMapping], str | None]:
    created_at, id_ = table.c.created_at, table.c.id
    if page.cursor is not None:
        last_time, last_id = _decode(page.cursor)
        query = query.where(or_(created_at < last_time, and_(created_at == last_time, id_ < last_id)))
    rows = connection.execute(query.order_by(created_at.desc(), id_.desc()).limit(page.limit + 1)).mappings().all()
    if len(rows) <= page.limit:
        return rows, None
    last = rows[page.limit - 1]
    place = f"{last['created_at'].replace(tzinfo=None).isoformat()} {last['id']}"
    return rows[: page.limit], base64.urlsafe_b64encode(place.encode()).decode().rstrip("=")


def _decode(cursor: str) -> tuple[datetime, str]:
    try:
        time, id_ = base64.urlsafe_b64decode(cursor + "==").decode().split(" ")
        last_time = datetime.fromisoformat(time)
    except ValueError:
        raise invalid_cursor() from None
    if last_time.tzinfo or not id_.isidentifier():
        raise invalid_cursor()
    return last_time, id_
