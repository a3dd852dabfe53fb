"""The rows that describe datasets."""

from sqlalchemy import Connection, delete, select, update

from foldwise.schemas.base import PageQuery
from foldwise.schemas.datasets import Dataset, DatasetPage
from foldwise.store.database import insert_if_absent
from foldwise.store.lookup import Lock, find_row
from foldwise.store.paging import fetch_page
from foldwise.store.reserve import make_room
from foldwise.store.tables import datasets


def add(connection: Connection, project_id: str, dataset: Dataset) -> None:
    """Two processes may add the same built-in at once, so one that is there already stands."""
    insert_if_absent(connection, datasets, {"project_id": project_id, **dataset.model_dump()})


def get(connection: Connection, project_id: str, dataset_id: str, lock: Lock = None) -> Dataset:
    return Dataset.model_validate(dict(find_row(connection, datasets, project_id, dataset_id, lock=lock)))


def page(connection: Connection, project_id: str, query: PageQuery) -> DatasetPage:
    rows, cursor = fetch_page(connection, datasets, select(datasets).where(datasets.c.project_id == project_id), query)
    return DatasetPage(items=[Dataset.model_validate(dict(row)) for row in rows], next_cursor=cursor)


def count_evaluation(connection: Connection, project_id: str, dataset_id: str) -> None:
    own = (datasets.c.project_id == project_id) & (datasets.c.id == dataset_id)
    connection.execute(update(datasets).where(own).values(times_evaluated=datasets.c.times_evaluated + 1))


def remove(connection: Connection, project_id: str, dataset_id: str) -> None:
    make_room(connection)
    connection.execute(delete(datasets).where(datasets.c.project_id == project_id, datasets.c.id == dataset_id))
