"""Opens a project, which always has the datasets that ship in the package."""

from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from foldwise.errors import NotFoundError
from foldwise.schemas.datasets import ReadOptions
from foldwise.services.datasets import describe, get_dataset
from foldwise.services.project import Project
from foldwise.store import datasets, projects
from foldwise.store.blobs import dataset_key
from foldwise.store.store import Store
from foldwise.tables.limits import Limits
from foldwise.tables.reading import read_file
from foldwise.tables.sizes import to_sized_parquet

BUILT_INS = {"iris": "iris.csv", "adult": "adult.csv.gz"}
_AMPLE = Limits(rows=10**6, columns=100, unpacked_mb=100, json_depth=1, memory_mb=1000, seconds=60, min_free_mb=0)


def open_project(store: Store, name: str = projects.DEFAULT_NAME) -> Project:
    with store.database.write() as connection:
        project = Project(store, projects.find_or_add(connection, name))
    for dataset_id in BUILT_INS:
        try:
            get_dataset(project, dataset_id)
        except NotFoundError:
            _add_built_in(project, dataset_id)
    return project


def _add_built_in(project: Project, dataset_id: str) -> None:
    # The package's own files need no process of their own, and no limit on uploads applies to them.
    resource = files("foldwise") / "data" / BUILT_INS[dataset_id]
    with as_file(resource) as path, TemporaryDirectory(dir=project.store.scratch) as folder:
        table = read_file(path, ReadOptions(), _AMPLE, Path(folder))
    dataset = describe(table, dataset_id).model_copy(update={"id": dataset_id, "built_in": True})
    blobs = {dataset_key(project.id, dataset_id): to_sized_parquet(table.frame)}
    project.create(dataset_id, None, blobs, lambda connection: datasets.add(connection, project.id, dataset))
